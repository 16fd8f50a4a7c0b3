#include "runtimes/hotspot/machine.h"

#include "unwind/code/arm64_path.h"

enum {
    MAX_PROLOGUE_INSTRUCTIONS = 64,
    MAX_ADDRESS_INSTRUCTIONS = 6,
    MAX_ADAPTER_INSTRUCTIONS = 1024,
    EXPRESSION_STACK_REGISTER = 20,
};

const struct unwind_rule call_stub_rule = {
    .kind = RULE_OFFSETS,
    .frame_register = ARM64_FP,
    .frame_offset = 16,
    .saved_count = 12,
    .saved_register = { ARM64_PC, ARM64_FP, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28 },
    .saved_offset = { -8, -16, -88, -96, -104, -112, -120, -128, -136, -144, -152, -160 },
};

struct unwind_rule frameless_rule(void)
{
    return (struct unwind_rule){ .kind = RULE_OFFSETS,
                                 .frame_register = ARM64_SP,
                                 .link_register = ARM64_LR };
}

struct unwind_rule fixed_frame_rule(uint32_t bytes)
{
    struct unwind_rule rule = { .kind = RULE_OFFSETS,
                                .frame_register = ARM64_SP,
                                .frame_offset = (int32_t)bytes };
    rule_save(&rule, ARM64_PC, -8);
    rule_save(&rule, ARM64_FP, -16);
    return rule;
}

bool prologue_rule(const struct code_copy *code, uint64_t entry, uint64_t pc,
                   struct unwind_rule *rule)
{
    struct path path = path_from(entry);
    struct instruction next;
    for (int i = 0; path.address < pc && i < MAX_PROLOGUE_INSTRUCTIONS &&
                    instruction_in(code, path.address, &next);
         i++)
        path_execute(&path, &next);
    return path.address >= pc && path_rule_at_end(&path, rule);
}

/* What the instructions before `end` put in a register: by movz and movk, or by adrp and add. */
static uint64_t address_in(struct remote *memory, uint64_t end, unsigned number)
{
    uint64_t address = 0;
    for (uint64_t i = 1; i <= MAX_ADDRESS_INSTRUCTIONS; i++) {
        uint64_t at = end - i * INSTRUCTION_BYTES;
        uint32_t word = remote_u32(memory, at);
        if ((word & 31) != number)
            continue;
        if ((word & 0xdf800000) == 0xd2800000) { /* MOVZ, MOVK */
            address += (uint64_t)(word >> 5 & 0xffff) << 16 * (word >> 21 & 3);
            if (!(word >> 29 & 1))
                return address;
        } else if ((word & 0xffc00000) == 0x91000000) { /* ADD */
            address += word >> 10 & 0xfff;
        } else if ((word & 0x9f000000) == 0x90000000) { /* ADRP */
            int64_t pages = (int64_t)((int32_t)(word << 8) >> 13) * 4 + (word >> 29 & 3);
            return address + (at & ~0xfffULL) + pages * 4096;
        } else {
            break;
        }
    }
    return 0;
}

bool call_before(struct remote *memory, uint64_t pc, uint64_t *callee)
{
    uint64_t at = pc - INSTRUCTION_BYTES;
    uint32_t word = remote_u32(memory, at);
    struct instruction call;
    *callee = 0;
    if (!instruction_in(&(struct code_copy){ at, (const uint8_t *)&word, sizeof(word) }, at,
                        &call) ||
        call.operation != OPERATION_CALL)
        return false;
    *callee = call.amount ? at + call.amount : address_in(memory, at, call.source);
    return true;
}

static uint32_t word_at(const struct code_copy *code, uint64_t pc)
{
    struct cursor bytes = code_copy_at(code, pc);
    return cursor_u32(&bytes);
}

bool instruction_onward(const struct code_copy *code, uint64_t pc, struct onward *out)
{
    struct instruction is;
    if (!instruction_in(code, pc, &is))
        return false;
    bool jumps = is.operation == OPERATION_JUMP || is.operation == OPERATION_JUMP_IF;
    *out = (struct onward){
        .next = pc + INSTRUCTION_BYTES,
        .destination = jumps ? pc + is.amount : 0,
        .goes_on = is.operation <= OPERATION_CALL || is.operation == OPERATION_JUMP_IF,
        .may_poll = (word_at(code, pc) & 0xfffffc1f) == 0xb940001f, /* ldr wzr, [...] */
    };
    return true;
}

uint64_t interpreter_frame_start(const struct code_copy *codelet)
{
    /* add x29, sp, #80; or #64 in Java 8 */
    struct instruction next;
    for (uint64_t at = codelet->start; instruction_in(codelet, at, &next); at += INSTRUCTION_BYTES)
        if (next.operation == OPERATION_ADD && next.target[0] == ARM64_FP &&
            next.source == ARM64_SP && next.amount > 0)
            return at + INSTRUCTION_BYTES;
    return 0;
}

bool adapter_is_starting(const struct code_copy *code, uint64_t pc, unsigned caller_sp_register,
                         uint32_t *pushed_bytes)
{
    int64_t last_move = 0;
    struct instruction before;
    for (uint64_t i = 1; i < MAX_ADAPTER_INSTRUCTIONS &&
                         instruction_in(code, pc - i * INSTRUCTION_BYTES, &before) &&
                         before.operation != OPERATION_JUMP_BY_REGISTER;
         i++) {
        if (before.source != ARM64_SP)
            continue;
        if (before.operation == OPERATION_ADD && before.target[0] == (int)caller_sp_register)
            return false;
        last_move = last_move ?: before.advance;
    }
    *pushed_bytes = last_move < 0 ? -last_move : 0;
    return true;
}

bool interpreter_way_back(const struct code_copy *codelet, uint64_t pc, struct way_back *out)
{
    /* ldp x29, x30, [sp], #16; then within a few, sp is set from x20; ret */
    const uint32_t pops_record = 0xa8c17bfd, aligns_stack = 0x927cee9f, resets_stack = 0x9100029f;
    for (uint64_t pop = pc; pc - pop <= 4ULL * INSTRUCTION_BYTES; pop -= INSTRUCTION_BYTES) {
        if (word_at(codelet, pop) != pops_record)
            continue;
        bool sets_stack = false;
        struct instruction next;
        uint64_t at = pop;
        for (; instruction_in(codelet, at, &next) && instruction_runs_on(&next);
             at += INSTRUCTION_BYTES)
            sets_stack |=
                word_at(codelet, at) == aligns_stack || word_at(codelet, at) == resets_stack;
        *out = (struct way_back){ EXPRESSION_STACK_REGISTER, pop == pc ? REGISTER_SP : ARM64_LR };
        return sets_stack && pc <= at;
    }
    return false;
}
