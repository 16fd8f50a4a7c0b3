#include "runtimes/luajit/allocation.h"

enum {
    MAX_IR_INSTRUCTIONS = 4000,
    MAX_BYTECODES = 256,

    /* An instruction of the compiler, as numbered since 2021. */
    IR_BYTES = 8,
    IR_OPCODE_AT = 5,
    IR_REGISTER_AT = 6,
    IR_LOOP = 17,
    IR_SNEW = 79,
    IR_XSNEW,
    IR_TNEW,
    IR_TDUP,
    IR_CNEW,
    IR_CNEWI,
    IR_BUFSTR = 87,
    IR_TOSTR = 93,
    IR_CALLA = 96,
    /* In place of a register: the object is made only if the trace is left. */
    REGISTER_SUNK = 253,
    REGISTER_SINK,

    /* Bytecodes, counted from others. */
    TNEW_AFTER_FNEW = 1,
    TDUP_AFTER_FNEW = 2,
    CALLS = 4,
    RETURNS = 4,
};

static uint8_t ir_byte(struct remote *memory, uint64_t ir, uint32_t reference, unsigned offset)
{
    return remote_u8(memory, ir + (uint64_t)reference * IR_BYTES + offset);
}

static enum allocation_kind kind_of_ir(uint8_t opcode)
{
    if (opcode == IR_TNEW || opcode == IR_TDUP)
        return ALLOCATION_TABLE;
    if (opcode == IR_BUFSTR || opcode == IR_TOSTR)
        return ALLOCATION_STRING;
    return (opcode >= IR_SNEW && opcode <= IR_CNEWI) || opcode == IR_CALLA ? ALLOCATION_CALL
                                                                           : ALLOCATION_NONE;
}

struct allocation allocation_choose(struct remote *memory, uint64_t ir, uint32_t first,
                                    uint32_t end, uint64_t lot)
{
    struct allocation found[64];
    size_t count = 0;
    for (uint32_t at = first; at < end && at - first < MAX_IR_INSTRUCTIONS; at++) {
        uint8_t opcode = ir_byte(memory, ir, at, IR_OPCODE_AT),
                place = ir_byte(memory, ir, at, IR_REGISTER_AT);
        if ((opcode == IR_LOOP && at > first) || count == COUNT_OF(found))
            break;
        if (kind_of_ir(opcode) && place != REGISTER_SINK && place != REGISTER_SUNK)
            found[count++] = (struct allocation){ kind_of_ir(opcode), at };
    }
    return count ? found[lot % count] : (struct allocation){ 0 };
}

unsigned allocation_rank(struct remote *memory, uint64_t ir, uint32_t first,
                         struct allocation allocation)
{
    /* Only a table is always one bytecode, and one instruction. */
    unsigned rank = 0;
    for (uint32_t at = first; allocation.kind == ALLOCATION_TABLE && at < allocation.reference;
         at++)
        rank += kind_of_ir(ir_byte(memory, ir, at, IR_OPCODE_AT)) == ALLOCATION_TABLE;
    return rank;
}

static enum allocation_kind kind_of_bytecode(const struct lua_series *series, unsigned opcode)
{
    if (opcode - series->fnew == TNEW_AFTER_FNEW || opcode - series->fnew == TDUP_AFTER_FNEW)
        return ALLOCATION_TABLE;
    if (opcode == series->cat)
        return ALLOCATION_STRING;
    return opcode - series->callm < CALLS ? ALLOCATION_CALL : ALLOCATION_NONE;
}

void allocation_seek(struct lua_heap heap, enum allocation_kind wanted, unsigned passed,
                     struct inlined_frames *frames)
{
    const struct lua_series *series = heap.vm->series;
    size_t depth = frames->count, found_depth = 0;
    uint64_t pc = depth ? frames->frames[depth - 1].pc : 0, found_pc = 0;
    for (int i = 0; depth && i < MAX_BYTECODES; i++, pc += LUA_INSTRUCTION_BYTES) {
        const struct lua_function *function = &frames->frames[depth - 1].function;
        uint32_t bytecode = remote_u32(heap.memory, pc - LUA_INSTRUCTION_BYTES);
        unsigned opcode = lua_opcode(bytecode);
        if (function->kind != FUNCTION_LUA || opcode - series->retm < RETURNS) {
            pc = --depth ? frames->frames[depth - 1].pc : 0;
            continue;
        }
        if (!lua_function_runs(function, pc))
            break;
        enum allocation_kind kind = kind_of_bytecode(series, opcode);
        bool matches = kind &&
                       (kind == wanted || (wanted == ALLOCATION_ANY && kind != ALLOCATION_CALL)) &&
                       !passed--;
        if (matches || (kind == ALLOCATION_CALL && !found_pc)) {
            found_depth = depth;
            found_pc = pc;
        }
        /* Any other branch has a snapshot after it, and so does the end of a loop. */
        if (matches || (i && opcode >= series->forl && opcode <= series->jiterl))
            break;
        if (opcode == series->jmp)
            pc += ((int64_t)(bytecode >> 16) - LUA_JUMP_BIAS) * LUA_INSTRUCTION_BYTES;
    }
    if (found_pc) {
        frames->count = found_depth;
        frames->frames[found_depth - 1].pc = found_pc;
    }
}
