/* Where each version of Ruby keeps things. Numbers are offsets in bytes. */
#pragma once

#include <stdint.h>

struct ruby_layout {
    const char *series; /* what its version starts with */
    struct {
        uint16_t ractors;
    } vm;
    struct {
        uint16_t link, threads, running_context;
    } ractor;
    struct {
        uint16_t link, context;
    } thread;
    struct {
        uint16_t stack, stack_words, frame, native_top, native_bytes;
    } context;
    struct {
        uint16_t size, pc, iseq, environment;
    } frame;
    struct {
        uint16_t body;
    } iseq;
    struct {
        uint16_t code_words, code, path, label, first_line, lines, line_count, line_index,
            line_size;
    } body;
    struct {
        uint16_t length, pointer, embedded;
        uint32_t is_outside, embedded_length_mask, embedded_length_shift;
    } string;
    struct {
        uint16_t pointer, embedded;
        uint32_t is_embedded;
    } array;
};

/* What is the same in all of them: flags in the first word of an object, and of an environment. */
enum {
    RUBY_OBJECT_TYPE = 0x1f,
    RUBY_TYPE_STRING = 5,
    RUBY_TYPE_ARRAY = 7,

    RUBY_FRAME_KIND = 0x7fff0001,
    RUBY_FRAME_DUMMY = 0x79990001,
    RUBY_FRAME_ENDS_LOOP = 0x20,
    RUBY_FRAME_IS_NATIVE = 0x80,
};

/* Of a version such as "3.1.2", or NULL. */
const struct ruby_layout *ruby_layout_of(const char *version);

/* In words, for messages. */
extern const char ruby_known_versions[];
