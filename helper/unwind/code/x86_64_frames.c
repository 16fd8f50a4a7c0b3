#include "unwind/code/code.h"
#include "unwind/code/x86_64_instruction.h"

enum {
    MAX_PROLOGUE_INSTRUCTIONS = 64,
    PROBED_PAGE_BYTES = 4096, /* -fstack-clash-protection takes the frame a page at a time */
    DIRECT_CALL = 0xe8,
};

uint64_t code_frame_extent(struct image *image, uint64_t start)
{
    uint64_t extent = 0;
    bool has_frame = false;
    struct instruction next;
    for (size_t i = 0;
         i < MAX_PROLOGUE_INSTRUCTIONS && instruction_decode(image_bytes_at(image, start), &next);
         i++, start += next.is.length) {
        ZydisMnemonic mnemonic = next.is.mnemonic;
        int first = instruction_first_register(&next);
        if (!has_frame) {
            has_frame = mnemonic == ZYDIS_MNEMONIC_MOV && first == REGISTER_FP &&
                        instruction_register(&next.operand[1]) == REGISTER_SP;
        } else if (mnemonic == ZYDIS_MNEMONIC_PUSH && first >= 0 &&
                   REGISTERS_PRESERVED >> first & 1) {
            extent += sizeof(uint64_t);
        } else if (mnemonic == ZYDIS_MNEMONIC_SUB && first == REGISTER_SP &&
                   next.operand[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
            extent += (uint32_t)next.operand[1].imm.value.u;
            if (next.operand[1].imm.value.u != PROBED_PAGE_BYTES)
                break;
        } else if (mnemonic == ZYDIS_MNEMONIC_CALL || mnemonic == ZYDIS_MNEMONIC_RET ||
                   mnemonic == ZYDIS_MNEMONIC_JMP) {
            break;
        }
    }
    return extent;
}

bool code_calls_another(struct image *image, uint64_t return_address, uint64_t start)
{
    struct cursor call = image_bytes_at(image, return_address - 5);
    if (cursor_u8(&call) != DIRECT_CALL)
        return false;
    uint64_t target = return_address + (int32_t)cursor_u32(&call);
    struct instruction first;
    if (target == start || !instruction_decode(image_bytes_at(image, target), &first))
        return false;
    if (first.is.mnemonic == ZYDIS_MNEMONIC_ENDBR64 &&
        !instruction_decode(image_bytes_at(image, target + first.is.length), &first))
        return false;
    /* A stub of the PLT may lead anywhere. */
    return first.is.mnemonic != ZYDIS_MNEMONIC_JMP;
}
