/* Where one build of PHP keeps things. layout.c names each field's source. */
#pragma once

#include "runtimes/layout/layout.h"

struct php_layout {
    struct {
        layout_value frame, stack_page_size;
    } globals;
    struct {
        layout_value instruction, function, object, flags, caller;
    } frame;
    layout_value called_from_native; /* a flag of a frame */
    struct {
        layout_value type, name, owner, code, code_length, file, first_line, is_builtin;
    } function;
    struct {
        layout_value size, line;
    } instruction;
    struct {
        layout_value placeholder, frame, delegate;
    } generator;
    struct {
        layout_value type, length, text;
    } string;
    layout_value class_name;
};

extern const struct layout_spec php_layout_spec;
