/* Where one build of Lua keeps things. layout.c names each field's source.
 *
 * Names in this folder start with puc_, as LuaJIT's start with lua_. */
#pragma once

#include "runtimes/layout/layout.h"

struct puc_layout {
    struct {
        layout_value type, is_prototype;
    } object;
    struct {
        layout_value size, type;
    } value;
    struct {
        layout_value status, shared, call, stack, stack_end, jump;
        layout_value first_call, instruction, globals; /* for 5.1 */
    } thread;
    layout_value registry;
    struct {
        layout_value size, function, instruction;
        layout_value previous; /* in 5.1 they are an array */
    } call;
    struct {
        layout_value prototype, upvalues, c_function, c_upvalue_count, c_upvalues;
        layout_value is_c; /* from 5.2 on, the value's type says so */
    } closure;
    struct {
        layout_value code, code_count, constants, constant_count, children, child_count;
        layout_value source, first_line, last_line, lines, line_count;
        layout_value line_marks, line_mark_count; /* from 5.4 on, `lines` are differences */
        layout_value locals, local_count, upvalues, upvalue_count;
        layout_value capture_count; /* of the instructions that 5.1 puts after a closure's */
    } prototype;
    struct {
        layout_value size, start, end;
    } local;
    struct {
        layout_value description_size, value;
    } upvalue;
    struct {
        layout_value nodes, node_count_log2, metatable, node_size, key, key_type;
    } table;
    struct {
        layout_value text;
        layout_value deallocator; /* from 5.5 on, a long string points to its text */
    } string;
    struct {
        layout_value operation_bits, a, b, b_bits, c, bx;
        layout_value constant_flag; /* within B and C, before 5.4 */
    } operand;
    struct {
        layout_value call, tail_call, closure, move, set_upvalue, set_table;
        layout_value set_global, set_upvalue_field, set_field;
    } operation;
};

extern const struct layout_spec lua_layout_spec;
