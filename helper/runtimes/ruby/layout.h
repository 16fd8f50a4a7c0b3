/* Where one build of Ruby keeps things. layout.c names each field's source.
 *
 * Members that lie behind a mutex or move within a series are not here: vm.c and classes.c find
 * those in the process. */
#pragma once

#include "runtimes/layout/layout.h"

struct ruby_layout {
    /* From 3.0 on it lists ractors, which list their threads. Before, it lists the threads. */
    struct {
        layout_value main_thread, main_ractor, ractors, threads;
    } vm;
    struct {
        layout_value link, vm, context;
    } thread;
    struct {
        layout_value stack, stack_words, frame, thread, native_top, native_bytes;
    } context;
    struct {
        layout_value size, pc, iseq, environment;
    } frame;
    struct {
        layout_value body;
    } iseq;
    struct {
        layout_value code_words, code, path, label, first_line, first_line_size, lines, line_count,
            line_index, line_size;
    } body;
    struct {
        layout_value length, pointer, embedded;
    } string;
    struct {
        layout_value pointer, embedded;
    } array;
    struct {
        layout_value definition, id, owner, in_specials;
    } method;
    /* The extension follows a class, or before 3.2 is pointed to. Before 3.3 its name is one of its
     * variables, which are a table, or in 3.2 an array that a shape describes. */
    struct {
        layout_value size, extension, is_singleton, name, attached, table, array;
    } class;
    struct {
        layout_value entries, end, entry_size, key, value;
    } table;
    struct {
        layout_value size, key, next_index, parent;
    } shape;
};

/* What is the same in all of them: flags in the first word of an object, and of an environment. */
enum {
    RUBY_OBJECT_TYPE = 0x1f,
    RUBY_TYPE_CLASS = 2,
    RUBY_TYPE_MODULE = 3,
    RUBY_TYPE_STRING = 5,
    RUBY_TYPE_ARRAY = 7,
    RUBY_INTERNAL_TYPE = 0xf01f,
    RUBY_TYPE_SPECIALS = 0x201a, /* a method's $~ and $_ */
    RUBY_TYPE_METHOD = 0x601a,
    RUBY_STRING_IS_OUTSIDE = 0x2000,
    RUBY_ARRAY_IS_EMBEDDED = 0x2000,

    RUBY_FRAME_KIND = 0x7fff0001,
    RUBY_FRAME_OF_NATIVE_METHOD = 0x55550001,
    RUBY_FRAME_DUMMY = 0x79990001,
    RUBY_FRAME_IS_LOCAL = 0x2,
    RUBY_FRAME_ENDS_LOOP = 0x20,
    RUBY_FRAME_IS_NATIVE = 0x80,
};

/* Below an environment's flags are its parent, or a method's block, and then its method. */
enum {
    RUBY_ENVIRONMENT_PARENT = -8,
    RUBY_ENVIRONMENT_METHOD = -16,
};

extern const struct layout_spec ruby_layout_spec;
