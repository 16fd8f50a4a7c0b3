/* Where one build of Perl keeps things. layout.c names each field's source. */
#pragma once

#include "runtimes/layout/layout.h"

struct perl_layout {
    /* Only with threads; else these are variables. */
    struct {
        layout_value statement, stack, main_package, top_jump, first_jump;
    } interpreter;
    struct {
        layout_value contexts, previous, top_index, type, is_main;
    } stack;
    struct {
        layout_value size, calling_statement, return_op, sub, earlier_depth, required_name;
    } context;
    /* A context's first byte is its kind and flags. */
    struct {
        layout_value mask, sort, block, sub, eval, defer;
    } kind;
    struct {
        layout_value sub_in_pattern, fake_sub, eval_block;
    } flag;
    /* A statement has its file's name with threads, and else a glob that is named after it. */
    struct {
        layout_value next, type_bit, line, file, file_glob;
    } op;
    struct {
        layout_value statement, debugged_statement, enter_try, enter_try_catch, enter_eval, require,
            count;
    } op_type;
    /* A value's other fields lie in a body that its first word points to. */
    struct {
        layout_value type, is_sub, buckets;
    } value;
    struct {
        layout_value package, first_op, glob, file, flags, depth, has_no_glob;
    } sub;
    struct {
        layout_value name, package;
    } glob;
    /* The name is in a part that is at `extra` in the body, or before 5.36 after the buckets. */
    struct {
        layout_value extra, last_bucket, name, name_count;
    } package;
    struct {
        layout_value length, text, is_utf8;
    } key;
};

extern const struct layout_spec perl_layout_spec;
