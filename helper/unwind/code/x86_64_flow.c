#include "unwind/code/flow.h"
#include "unwind/code/x86_64_instruction.h"

const struct flow_stub flow_stubs[2] = {
    { "\x89\xc0\xc3", 3, 2 }, /* mov eax, eax; ret */
    { "\x53\x5b\xc3", 3, 2 }, /* push rbx; pop rbx; ret */
};

static bool is_switch(const struct instruction *jump)
{
    const ZydisDecodedOperand *operand = jump->operand;
    return jump->is.attributes & ZYDIS_ATTRIB_HAS_NOTRACK ||
           (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.index && !operand->mem.base);
}

static enum flow_kind kind_of_instruction(const struct instruction *instruction)
{
    switch (instruction->is.mnemonic) {
    case ZYDIS_MNEMONIC_RET:
        return FLOW_RETURN;
    case ZYDIS_MNEMONIC_NOP:
    case ZYDIS_MNEMONIC_INT3:
        return FLOW_PADDING;
    case ZYDIS_MNEMONIC_UD2:
        return FLOW_TRAP;
    /* musl crashes with this, and its compiler takes it to go on. */
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_CALL:
        return FLOW_ON;
    case ZYDIS_MNEMONIC_JMP:
        return instruction->is.raw.imm[0].is_relative ? FLOW_JUMP
               : is_switch(instruction)               ? FLOW_SWITCH
                                                      : FLOW_COMPUTED;
    default:
        return instruction->is.raw.imm[0].is_relative ? FLOW_JUMP_IF : FLOW_ON;
    }
}

/* Data that is read as code soon gives one of these. */
static bool is_outlandish(const ZydisDecodedInstruction *is)
{
    return (is->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED && is->mnemonic != ZYDIS_MNEMONIC_HLT) ||
           is->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
           is->meta.category == ZYDIS_CATEGORY_IO || is->meta.category == ZYDIS_CATEGORY_IOSTRINGOP;
}

bool flow_at(struct image *image, uint64_t address, struct flow *out)
{
    struct instruction instruction;
    const ZydisDecodedInstruction *is = &instruction.is;
    if (!instruction_decode(image_bytes_at(image, address), &instruction) || is_outlandish(is))
        return false;
    uint64_t next = address + is->length;
    *out = (struct flow){
        kind_of_instruction(&instruction),
        is->length,
        next + is->raw.imm[0].value.s,
        .adds = is->mnemonic == ZYDIS_MNEMONIC_ADD &&
                instruction_register(instruction.operand) >= 0 &&
                instruction_register(instruction.operand + 1) >= 0,
        .emulated = is->raw.imm[0].is_relative || (is->mnemonic == ZYDIS_MNEMONIC_PUSH &&
                                                   instruction_register(instruction.operand) >= 0),
    };
    for (size_t i = 0; i < is->operand_count_visible; i++)
        if (instruction.operand[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
            instruction.operand[i].mem.base == ZYDIS_REGISTER_RIP)
            out->data = next + instruction.operand[i].mem.disp.value;
    return true;
}
