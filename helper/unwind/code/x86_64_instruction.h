/* Decoded machine code. */
#pragma once

#include "arch/registers.h"
#include "base/cursor.h"

#include <Zydis/Zydis.h>

struct instruction {
    ZydisDecodedInstruction is;
    ZydisDecodedOperand operand[ZYDIS_MAX_OPERAND_COUNT];
};

bool instruction_decode(struct cursor code, struct instruction *out);

/* The DWARF number of the general register that holds this one, or -1. */
int instruction_register_number(ZydisRegister part);

/* Likewise for an operand, which may be no register. */
int instruction_register(const ZydisDecodedOperand *operand);

/* Likewise for the first operand, which an instruction may lack. */
static inline int instruction_first_register(const struct instruction *instruction)
{
    return instruction->is.operand_count_visible ? instruction_register(instruction->operand) : -1;
}
