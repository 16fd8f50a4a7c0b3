/* The DWARF expressions of unwind tables, as libdw decodes them. They are hostile. */
#pragma once

#include "arch/registers.h"
#include "unwind/stack.h"

#include <elfutils/libdw.h>

struct expression_inputs {
    const struct registers *registers;
    struct stack *stack;    /* the only memory that can be read */
    uint64_t frame_address; /* for DW_OP_call_frame_cfa */
};

struct expression_result {
    uint64_t number;
    bool is_value; /* rather than the address of one */
};

/* False if it needs what is not known, is malformed, or runs too long. */
bool expression_evaluate(const Dwarf_Op *operations, size_t count,
                         const struct expression_inputs *inputs, struct expression_result *result);
