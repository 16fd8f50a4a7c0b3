#include "runtimes/hotspot/machine.h"

#include "base/memory.h"
#include "unwind/code/x86_64_instruction.h"

enum {
    MAX_PROLOGUE_INSTRUCTIONS = 64,
    MAX_FRAME_BYTES = 8 << 20,
};

const struct unwind_rule call_stub_rule = {
    .kind = RULE_OFFSETS,
    .frame_register = X86_RBP,
    .frame_offset = 16,
    .saved_count = 7,
    .saved_register = { X86_RIP, X86_RBP, X86_RBX, X86_R12, X86_R13, X86_R14, X86_R15 },
    .saved_offset = { -8, -16, -72, -80, -88, -96, -104 },
};

static struct unwind_rule frame_rule(uint32_t bytes, bool saves_frame_pointer)
{
    struct unwind_rule rule = { .kind = RULE_OFFSETS,
                                .frame_register = X86_RSP,
                                .frame_offset = (int32_t)bytes };
    rule_save(&rule, X86_RIP, -8);
    if (saves_frame_pointer)
        rule_save(&rule, X86_RBP, -16);
    return rule;
}

struct unwind_rule fixed_frame_rule(uint32_t bytes)
{
    return frame_rule(bytes, bytes >= 16);
}

struct unwind_rule frameless_rule(void)
{
    return frame_rule(sizeof(uint64_t), false);
}

static bool disassemble(const struct code_copy *code, uint64_t pc, struct instruction *out)
{
    return instruction_decode(code_copy_at(code, pc), out);
}

static bool writes(const struct instruction *instruction, ZydisRegister target)
{
    const ZydisDecodedOperand *first = instruction->operand;
    return instruction->is.operand_count_visible && first->type == ZYDIS_OPERAND_TYPE_REGISTER &&
           first->reg.value == target && first->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
}

bool prologue_rule(const struct code_copy *code, uint64_t entry, uint64_t pc,
                   struct unwind_rule *rule)
{
    uint64_t bytes = sizeof(uint64_t), at = entry;
    bool frame_pointer_changed = false;
    struct instruction next;
    for (int i = 0; at < pc && i < MAX_PROLOGUE_INSTRUCTIONS && disassemble(code, at, &next); i++) {
        if (next.is.mnemonic == ZYDIS_MNEMONIC_PUSH)
            bytes += sizeof(uint64_t);
        else if (next.is.mnemonic == ZYDIS_MNEMONIC_SUB && writes(&next, ZYDIS_REGISTER_RSP))
            bytes += next.is.raw.imm[0].value.u;
        frame_pointer_changed |= writes(&next, ZYDIS_REGISTER_RBP);
        at += next.is.length;
    }
    *rule = frame_rule(bytes, frame_pointer_changed);
    return (at == pc || pc < entry) && bytes < MAX_FRAME_BYTES;
}

bool call_before(struct remote *memory, uint64_t pc, uint64_t *callee)
{
    /* mov $callee, %r10; call *%r10 */
    struct __attribute__((packed)) {
        uint8_t move[2];
        uint64_t callee;
        uint8_t call[3];
    } far;
    remote_read(memory, pc - sizeof(far), &far, sizeof(far));
    bool through_register = far.call[1] == 0xff && (far.call[2] & 0xf8) == 0xd0;
    *callee = 0;
    if (through_register && memcmp(far.move, "\x49\xba", 2) == 0)
        *callee = far.callee;
    else if (remote_u8(memory, pc - 5) == 0xe8)
        *callee = pc + (int32_t)remote_u32(memory, pc - 4);
    return through_register || *callee;
}

bool instruction_onward(const struct code_copy *code, uint64_t pc, struct onward *out)
{
    struct instruction instruction;
    if (!disassemble(code, pc, &instruction))
        return false;
    const ZydisDecodedInstruction *is = &instruction.is;
    *out = (struct onward){ .next = pc + is->length,
                            .may_poll = is->mnemonic == ZYDIS_MNEMONIC_TEST,
                            .goes_on = is->mnemonic != ZYDIS_MNEMONIC_RET &&
                                       is->meta.category != ZYDIS_CATEGORY_UNCOND_BR };
    if (is->raw.imm[0].is_relative && is->mnemonic != ZYDIS_MNEMONIC_CALL)
        out->destination = out->next + is->raw.imm[0].value.u;
    return true;
}

/* The address just past the first such bytes, or 0. */
static uint64_t address_after(const struct code_copy *code, const char *bytes)
{
    const uint8_t *found = memmem(code->bytes, code->size, bytes, strlen(bytes));
    return found ? code->start + (found - code->bytes) + strlen(bytes) : 0;
}

uint64_t interpreter_frame_start(const struct code_copy *codelet)
{
    /* push %rax; push %rbp; mov %rsp, %rbp */
    return address_after(codelet, "\x50\x55\x48\x8b\xec");
}

bool adapter_is_starting(const struct code_copy *code, uint64_t pc, unsigned caller_sp_register,
                         uint32_t *pushed_bytes)
{
    *pushed_bytes = 0;
    (void)code, (void)pc, (void)caller_sp_register;
    return false;
}

bool interpreter_way_back(const struct code_copy *codelet, uint64_t pc, struct way_back *out)
{
    enum {
        LEAVE = 0xc9,
        FLAG_STORE_BYTES = 8
    };
    /* Each is the last of its codelet: pop PC; mov SP, %rsp. Before it comes leave, and then from
     * Java 25 on a store to a flag of the thread. */
    static const struct {
        const char *bytes;
        struct way_back way;
    } exits[] = {
        { "\x41\x5d\x48\x8b\xe3", { X86_RBX, X86_R13 } },
        { "\x5f\x49\x8b\xe3", { X86_R11, X86_RDI } },
    };
    for (size_t i = 0; i < COUNT_OF(exits); i++) {
        uint64_t end = address_after(codelet, exits[i].bytes);
        uint64_t pop = end - strlen(exits[i].bytes);
        struct cursor previous = code_copy_at(codelet, pop - 1);
        if (!end || pc < pop - (cursor_u8(&previous) == LEAVE ? 0 : FLAG_STORE_BYTES))
            continue;
        *out = exits[i].way;
        if (pc <= pop)
            out->pc_register = REGISTER_SP;
        return true;
    }
    return false;
}
