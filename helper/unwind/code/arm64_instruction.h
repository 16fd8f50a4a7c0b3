/* The few A64 instructions that shape frames, by the encodings of the Arm Architecture Reference
 * Manual. */
#pragma once

#include "arch/registers.h"
#include "symbols/image.h"
#include "unwind/code/code_copy.h"

enum {
    INSTRUCTION_BYTES = 4,
    NO_REGISTER = -1, /* the zero register, a vector register, or only half of a general one */
};

enum operation {
    OPERATION_OTHER,    /* it may write the registers in `writes` */
    OPERATION_ADD,      /* target[0] = source + amount; a move too */
    OPERATION_ADD_BOTH, /* target[0] = source + amount * the register `index` */
    OPERATION_CONSTANT, /* target[0] = amount */
    OPERATION_LOAD,     /* the targets, from source + amount; then source += advance */
    OPERATION_STORE,    /* likewise */
    OPERATION_SYSTEM_CALL,
    OPERATION_CALL, /* to here + amount, or by a register if that is 0 */
    OPERATION_JUMP, /* to here + amount */
    OPERATION_JUMP_IF,
    OPERATION_JUMP_BY_REGISTER, /* to source */
    OPERATION_RETURN,           /* likewise */
    OPERATION_TRAP,
};

struct instruction {
    enum operation operation;
    int target[2], source, index;
    int64_t amount, advance;
    uint32_t writes; /* a bit for each general register */
};

/* False if the image has no instruction there. */
bool instruction_at(struct image *image, uint64_t address, struct instruction *out);

/* Likewise for generated code. */
bool instruction_in(const struct code_copy *copy, uint64_t address, struct instruction *out);

/* Whether the next instruction is sure to be the next one run, in the same frame. */
static inline bool instruction_runs_on(const struct instruction *instruction)
{
    return instruction->operation < OPERATION_CALL;
}
