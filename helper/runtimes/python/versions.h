/* Where each version of CPython keeps things. Numbers are offsets in bytes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* How frames tell which call of the eval loop is running them. */
enum python_entries {
    PYTHON_EVERY_FRAME,  /* each has a call of its own */
    PYTHON_ENTRY_FLAG,   /* a call's first frame is flagged, and the call has a _PyCFrame */
    PYTHON_ENTRY_FRAMES, /* a call begins with a frame of no function, on the C stack */
};

enum python_line_format {
    PYTHON_LNOTAB,
    PYTHON_LINETABLE,
    PYTHON_LOCATIONS,
};

struct python_layout {
    uint16_t minor;
    bool free_threaded;
    enum python_entries entries;
    enum python_line_format line_format;
    struct python_lists {
        uint32_t first_interpreter, next_interpreter, first_thread;
    } lists;
    /* From 3.13 on those three move within a version, and _PyRuntime has them at these places. */
    struct python_lists published_lists;
    struct {
        uint16_t pthread, serial, frame, cframe;
    } thread;
    struct {
        uint16_t frame, previous;
    } cframe;
    struct {
        uint16_t previous, code, function, globals, instruction, owner, is_entry, bytecode_copy;
    } frame;
    struct {
        uint16_t first_line, file, name, lines, bytecode, first_traceable, bytecode_copies;
    } code;
    struct {
        uint16_t ascii, compact;
    } text;
};

/* What is the same in all of them. The first four are from the end of an object's header. */
enum {
    PYTHON_OBJECT_TYPE = -8,
    PYTHON_OBJECT_LENGTH = 0,
    PYTHON_BYTES_DATA = 16,
    PYTHON_TEXT_STATE = 16,
    PYTHON_BYTECODE_COPIES_ITEMS = 8,
    PYTHON_THREAD_NEXT = 8,
    PYTHON_FIRST_PUBLISHING_MINOR = 13,
    PYTHON_PUBLISHED_FREE_THREADED = 16,
    PYTHON_OWNER_GENERATOR = 1,
    PYTHON_OWNER_LOOP = 3, /* and above */
    PYTHON_REFERENCE_TAGS = 3,
};

static inline uint64_t python_after_header(const struct python_layout *layout, uint64_t object)
{
    return object + (layout->free_threaded ? 32 : 16);
}

/* The place in an object's state of the bits that say how its text is stored. */
static inline unsigned python_text_kind_shift(const struct python_layout *layout)
{
    return layout->free_threaded ? 8 : 2;
}

/* Of Python 3.`minor`, or NULL. */
const struct python_layout *python_layout_of(unsigned minor, bool free_threaded);

/* In words, for messages. */
extern const char python_known_versions[];
