#include "runtimes/v8/machine.h"

#include "unwind/code/x86_64_instruction.h"

enum {
    MAX_FOLLOWED = 400,
    MAX_PUSHED = 32,
    MAX_TURNS = 24,
    BASELINE_PROLOGUE_CALL = 15, /* the latest offset of the call that builds the frame */
};

static const struct v8_frame_state framed = { V8_FRAMED, 0 }, unknown = { V8_RETURN_UNKNOWN, 0 };

/* One way on from an instruction. Each value is told by where it lay at that instruction. */
struct path {
    uint64_t address;
    struct v8_frame_state registers[REGISTER_COUNT], pushed[MAX_PUSHED];
    size_t pushed_count;
    struct v8_frame_state below_pushed;
    uint64_t branches[MAX_FOLLOWED];
    size_t branch_count, turn_at;
};

static struct v8_frame_state top_of_stack(const struct path *path)
{
    return path->pushed_count ? path->pushed[path->pushed_count - 1] : path->below_pushed;
}

static void lose_stack(struct path *path)
{
    path->pushed_count = 0;
    path->below_pushed = unknown;
}

static void execute(struct path *path, const struct instruction *next, int target)
{
    const ZydisDecodedOperand *source = &next->operand[1];
    ZydisMnemonic mnemonic = next->is.mnemonic;
    if (mnemonic == ZYDIS_MNEMONIC_PUSH) {
        if (path->pushed_count == MAX_PUSHED)
            lose_stack(path);
        path->pushed[path->pushed_count++] = target < 0 ? unknown : path->registers[target];
    } else if (mnemonic == ZYDIS_MNEMONIC_POP) {
        if (target >= 0)
            path->registers[target] = top_of_stack(path);
        if (path->pushed_count)
            path->pushed_count--;
        else
            path->below_pushed.at += sizeof(uint64_t);
    } else if (mnemonic == ZYDIS_MNEMONIC_ADD && target == X86_RSP && !path->pushed_count &&
               source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        path->below_pushed.at += (int16_t)source->imm.value.s;
    } else if (target >= 0 && next->operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) {
        path->registers[target] = unknown;
        if (target == X86_RSP)
            lose_stack(path);
    }
}

/* A branch is passed the first time, unless it is the path's turning, and taken the second, which
 * leaves any loop. */
static bool takes_branch(struct path *path)
{
    for (size_t i = 0; i < path->branch_count; i++)
        if (path->branches[i] == path->address)
            return true;
    path->branches[path->branch_count++] = path->address;
    return path->branch_count == path->turn_at;
}

/* Returns false if it leaves the code. */
static bool jump(struct path *path, const struct instruction *next, const struct code_copy *code)
{
    const ZydisDecodedOperand *operand = next->operand;
    /* Some case of a switch follows its jump through a table. */
    if (operand->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
               operand->mem.index != ZYDIS_REGISTER_NONE;
    if (next->is.mnemonic == ZYDIS_MNEMONIC_JMP || takes_branch(path))
        path->address += operand->imm.value.u;
    return path->address - code->start < code->size;
}

static struct v8_frame_state follow(const struct code_copy *code, uint64_t address, size_t turn_at)
{
    struct path path = { .address = address,
                         .turn_at = turn_at,
                         .below_pushed = { V8_RETURN_ON_STACK, 0 } };
    for (int number = 0; number < REGISTER_COUNT; number++)
        path.registers[number] = (struct v8_frame_state){ V8_RETURN_IN_REGISTER, number };
    struct instruction next;
    for (int i = 0; i < MAX_FOLLOWED && instruction_decode(code_copy_at(code, path.address), &next);
         i++) {
        path.address += next.is.length;
        ZydisMnemonic mnemonic = next.is.mnemonic;
        int target = instruction_first_register(&next);
        bool moves = mnemonic == ZYDIS_MNEMONIC_MOV;
        int source = moves ? instruction_register(&next.operand[1]) : -1;
        if (target == X86_RBP && source == X86_RSP)
            return (struct v8_frame_state){ V8_RETURN_ON_STACK, sizeof(uint64_t) };
        if (mnemonic == ZYDIS_MNEMONIC_RET ||
            (mnemonic == ZYDIS_MNEMONIC_PUSH && target == X86_RBP))
            return top_of_stack(&path);
        if (mnemonic == ZYDIS_MNEMONIC_CALL || mnemonic == ZYDIS_MNEMONIC_LEAVE ||
            mnemonic == ZYDIS_MNEMONIC_INT3 || target == X86_RBP)
            return framed;
        if (mnemonic != ZYDIS_MNEMONIC_JMP && next.is.meta.category != ZYDIS_CATEGORY_COND_BR)
            execute(&path, &next, target);
        else if (!jump(&path, &next, code))
            return top_of_stack(&path);
    }
    return framed;
}

struct v8_frame_state v8_baseline_state_at(uint64_t offset)
{
    return offset > BASELINE_PROLOGUE_CALL ? framed
                                           : (struct v8_frame_state){ V8_RETURN_ON_STACK, 0 };
}

struct v8_frame_state v8_frame_state_at(const struct code_copy *code, uint64_t address)
{
    struct v8_frame_state state = follow(code, address, 0);
    /* That way has no frame but moves the arguments, so seek another that does not. */
    for (size_t turn_at = 1; state.is == V8_RETURN_UNKNOWN && turn_at <= MAX_TURNS; turn_at++) {
        struct v8_frame_state other = follow(code, address, turn_at);
        state = other.is == V8_FRAMED ? state : other;
    }
    return state;
}
