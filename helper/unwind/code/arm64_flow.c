#include "unwind/code/arm64_instruction.h"
#include "unwind/code/flow.h"

const struct flow_stub flow_stubs[2] = {
    { "\xe0\x03\x00\xaa\xc0\x03\x5f\xd6", 8, 4 }, /* mov x0, x0; ret */
    { "\x00\x00\x00\x10\xc0\x03\x5f\xd6", 8, 4 }, /* adr x0, .; ret */
};

bool flow_at(struct image *image, uint64_t address, struct flow *out)
{
    static const enum flow_kind kinds[] = {
        [OPERATION_JUMP] = FLOW_JUMP,
        [OPERATION_JUMP_IF] = FLOW_JUMP_IF,
        [OPERATION_JUMP_BY_REGISTER] = FLOW_COMPUTED,
        [OPERATION_RETURN] = FLOW_RETURN,
        [OPERATION_TRAP] = FLOW_TRAP,
    };
    struct instruction instruction;
    if (!instruction_at(image, address, &instruction))
        return false;
    struct cursor code = image_bytes_at(image, address);
    uint32_t word = cursor_u32(&code);
    bool is_adr = (word & 0x1f000000) == 0x10000000;
    bool loads_literal = (word & 0x3b000000) == 0x18000000;
    int64_t literal_words = (int32_t)(word << 8) >> 13;
    *out = (struct flow){
        word == 0xd503201f ? FLOW_PADDING : kinds[instruction.operation],
        INSTRUCTION_BYTES,
        address + instruction.amount,
        .data = loads_literal ? address + literal_words * INSTRUCTION_BYTES : 0,
        .adds = (word & 0xff000000) == 0x8b000000,
        .emulated = is_adr || loads_literal || !instruction_runs_on(&instruction),
    };
    return true;
}
