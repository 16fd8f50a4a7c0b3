/* Where one build of CPython keeps things. layout.c names each field's source.
 *
 * A field that only some versions have also tells which way a thing is done. */
#pragma once

#include "runtimes/layout/layout.h"

struct python_layout {
    struct {
        layout_value first_interpreter, next_interpreter, first_thread, modules;
    } lists;
    struct {
        layout_value next, interpreter, pthread, serial, frame, cframe, tasks;
    } thread;
    /* In 3.11 and 3.12, each call of the eval loop has one on the C stack. */
    struct {
        layout_value frame, previous;
    } cframe;
    /* Before 3.11 each frame has a call of the loop. In 3.11 a call's first frame is flagged. Later
     * a call begins with a frame of no function, on the C stack, which the loop owns. */
    struct {
        layout_value previous, code, function, globals, instruction, locals, owner, is_entry,
            bytecode_copy, state, top_pointer, top_index, operands, block_count, blocks;
    } frame;
    /* Generators begin alike. From 3.11 on they hold their frames, and no longer point to them. */
    struct {
        layout_value frame, state, executing;
    } coroutine;
    struct {
        layout_value generator, loop;
    } owner;
    struct {
        layout_value first_line, file, name, lines, lnotab, bytecode, first_traceable,
            bytecode_copies, copies_items, local_count, handlers;
    } code;
    struct {
        layout_value type, gil_free_owner, head;
    } object;
    struct {
        layout_value name, members, member_size, member_offset, object_size, dict, shared_keys,
            base;
    } type;
    struct {
        layout_value length, data;
    } bytes;
    struct {
        layout_value length, kind_bit, ascii, compact;
    } text;
    struct {
        layout_value keys, values, tagged_with_values;
    } dict;
    struct {
        layout_value index_log, kind, count, index;
    } keys;
    struct {
        layout_value items, valid;
    } values;
    struct {
        layout_value mask, table;
    } set;
    struct {
        layout_value definition, self, unbound_definition;
    } method;
};

/* What is the same in all of them. */
enum {
    PYTHON_REFERENCE_TAGS = 3,
};

extern const struct layout_spec python_layout_spec;
