#include "unwind/code/code.h"

#include "base/map.h"
#include "base/memory.h"
#include "unwind/code/value.h"
#include "unwind/code/x86_64_instruction.h"

#include <gelf.h>

enum {
    MAX_FOLLOWED = 4000,          /* instructions, over all paths from one address */
    MAX_PROLOGUE_DISTANCE = 2048, /* bytes back to a function's start */
    MAX_ENTRY_BYTES = 128,
};

static bool decode(struct image *image, uint64_t address, struct instruction *out)
{
    return instruction_decode(image_bytes_at(image, address), out);
}

/* Whether some instruction of that sort could end just before `address`. */
static bool preceded_by(struct image *image, uint64_t address,
                        bool (*sort)(const struct instruction *))
{
    struct instruction before;
    for (unsigned length = 1; length <= ZYDIS_MAX_INSTRUCTION_LENGTH; length++)
        if (decode(image, address - length, &before) && before.is.length == length && sort(&before))
            return true;
    return false;
}

static bool is_call(const struct instruction *instruction)
{
    return instruction->is.mnemonic == ZYDIS_MNEMONIC_CALL;
}

static bool is_padding(const struct instruction *instruction)
{
    return instruction->is.mnemonic == ZYDIS_MNEMONIC_NOP ||
           instruction->is.mnemonic == ZYDIS_MNEMONIC_INT3;
}

static bool never_continues(const struct instruction *instruction)
{
    ZydisMnemonic mnemonic = instruction->is.mnemonic;
    return mnemonic == ZYDIS_MNEMONIC_RET || mnemonic == ZYDIS_MNEMONIC_JMP ||
           mnemonic == ZYDIS_MNEMONIC_HLT || mnemonic == ZYDIS_MNEMONIC_UD2 ||
           mnemonic == ZYDIS_MNEMONIC_INT3;
}

static bool may_end_function(const struct instruction *instruction)
{
    return never_continues(instruction) || is_padding(instruction) || is_call(instruction);
}

bool code_follows_call(struct image *image, uint64_t address)
{
    return preceded_by(image, address, is_call);
}

bool code_returns_from_signal(struct image *image, uint64_t address, bool in_kernel)
{
    (void)in_kernel;
    /* mov $SYS_rt_sigreturn, %rax; syscall */
    static const uint8_t trampoline[] = { 0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05 };
    struct cursor code = image_bytes_at(image, address);
    return code.size >= sizeof(trampoline) &&
           memcmp(code.data, trampoline, sizeof(trampoline)) == 0;
}

struct path {
    uint64_t address;
    struct value now[REGISTER_COUNT];
    /* Where this path itself pushed each register, and what that held. */
    struct value pushed_at[REGISTER_COUNT], pushed[REGISTER_COUNT];
    struct value sp_at_call; /* at the first call that it passed */
    bool after_call, after_syscall, branched;
};

static struct path path_from(uint64_t address)
{
    struct path path = { .address = address };
    for (int number = 0; number < REGISTER_COUNT; number++)
        path.now[number] = (struct value){ VALUE_SUM, number, 0 };
    return path;
}

static struct value load(const struct path *path, struct value address)
{
    for (int number = 0; number < REGISTER_COUNT; number++)
        if (value_is_same_sum(path->pushed_at[number], address))
            return path->pushed[number];
    address.form = address.form == VALUE_SUM ? VALUE_LOADED : VALUE_UNKNOWN;
    return address;
}

static struct value address_of(const struct path *path, const ZydisDecodedOperand *memory)
{
    int base = instruction_register_number(memory->mem.base);
    if (base < 0 || memory->mem.index != ZYDIS_REGISTER_NONE)
        return (struct value){ VALUE_UNKNOWN, 0, 0 };
    return value_plus(path->now[base], memory->mem.disp.value);
}

static void pop_into(struct path *path, int number)
{
    struct value popped = load(path, path->now[X86_RSP]);
    path->now[X86_RSP] = value_plus(path->now[X86_RSP], 8);
    if (number >= 0)
        path->now[number] = popped;
}

/* Handles the instructions that build and take down frames; false for any other. */
static bool execute_known(struct path *path, const struct instruction *instruction)
{
    const ZydisDecodedOperand *source = &instruction->operand[1];
    int target = instruction_first_register(instruction);
    bool whole = target >= 0 && instruction->operand->size == 64;
    ZydisMnemonic mnemonic = instruction->is.mnemonic;
    if (mnemonic == ZYDIS_MNEMONIC_PUSH) {
        path->now[X86_RSP] = value_plus(path->now[X86_RSP], -8);
        if (target >= 0 && path->pushed_at[target].form == VALUE_UNKNOWN) {
            path->pushed_at[target] = path->now[X86_RSP];
            path->pushed[target] = path->now[target];
        }
    } else if (mnemonic == ZYDIS_MNEMONIC_POP) {
        pop_into(path, target);
    } else if (mnemonic == ZYDIS_MNEMONIC_LEAVE) {
        path->now[X86_RSP] = path->now[X86_RBP];
        pop_into(path, X86_RBP);
    } else if (whole && (mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) &&
               source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        int64_t amount = source->imm.value.s;
        path->now[target] =
            value_plus(path->now[target], mnemonic == ZYDIS_MNEMONIC_ADD ? amount : -amount);
    } else if (whole && mnemonic == ZYDIS_MNEMONIC_LEA) {
        path->now[target] = address_of(path, source);
    } else if (whole && mnemonic == ZYDIS_MNEMONIC_MOV && instruction_register(source) >= 0) {
        path->now[target] = path->now[instruction_register(source)];
    } else if (whole && mnemonic == ZYDIS_MNEMONIC_MOV &&
               source->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        path->now[target] = load(path, address_of(path, source));
    } else {
        return false;
    }
    return true;
}

/* Executes anything but a jump or a return. */
static void execute(struct path *path, const struct instruction *instruction)
{
    path->address += instruction->is.length;
    path->after_call = is_call(instruction);
    path->after_syscall = instruction->is.mnemonic == ZYDIS_MNEMONIC_SYSCALL;
    if (path->after_call) {
        if (path->sp_at_call.form == VALUE_UNKNOWN)
            path->sp_at_call = path->now[X86_RSP];
        for (int number = 0; number < REGISTER_COUNT; number++)
            if (number != X86_RSP && !(REGISTERS_PRESERVED >> number & 1))
                path->now[number].form = VALUE_UNKNOWN;
    } else if (!execute_known(path, instruction)) {
        for (size_t i = 0; i < instruction->is.operand_count; i++) {
            int number = instruction_register(&instruction->operand[i]);
            if (number >= 0 && instruction->operand[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
                path->now[number].form = VALUE_UNKNOWN;
        }
    }
}

static struct unwind_rule frame_rule(struct value return_address_at)
{
    struct unwind_rule rule = { .kind = RULE_OFFSETS,
                                .frame_register = return_address_at.base,
                                .frame_offset = (int32_t)return_address_at.offset + 8 };
    rule_save(&rule, X86_RIP, -8);
    return rule;
}

/* Makes a rule of a path that has reached a return. */
static bool conclude(const struct path *path, struct unwind_rule *rule)
{
    struct value sp = path->now[X86_RSP], at_call = path->sp_at_call;
    if (sp.form != VALUE_SUM || (sp.base == X86_RSP && sp.offset < 0))
        return false;
    /* The ABI aligns the stack for a call. A path that ran on past a call that never returns, into
     * the next function, comes out with none of this frame taken down. Generated code may
     * not align it, but shows that it took its frame down by restoring the frame pointer last. */
    struct value fp = path->now[X86_RBP];
    bool restores_fp = fp.form == VALUE_LOADED && fp.base == sp.base && fp.offset == sp.offset - 8;
    if (!restores_fp && value_is_sum(at_call, sp.base) && (sp.offset - at_call.offset) % 16 != 8)
        return false;
    *rule = frame_rule(sp);
    for (int number = 0; number < REGISTER_COUNT; number++) {
        struct value value = path->now[number];
        if (REGISTERS_PRESERVED >> number & 1 && value.form == VALUE_LOADED &&
            value.base == sp.base)
            rule_save(rule, number, (int32_t)(value.offset - rule->frame_offset));
    }
    return true;
}

struct search {
    struct image *image;
    const struct code_copy *copy; /* if there is no image */
    size_t limit;
    ARRAY(struct path) paths;
    struct map visited;
};

static bool is_tail_call(const struct instruction *instruction)
{
    return instruction->is.mnemonic == ZYDIS_MNEMONIC_JMP &&
           instruction->operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
           instruction->operand->mem.base == ZYDIS_REGISTER_RIP;
}

static void queue_branch(struct search *search, struct path path, uint64_t address)
{
    path.address = address;
    path.after_call = false;
    *ARRAY_PUSH(&search->paths) = path;
}

/* Follows one path, and queues those that branch off it. */
static bool follow(struct search *search, struct path path, struct unwind_rule *rule)
{
    struct instruction next;
    while (search->visited.count < search->limit && !map_number(&search->visited, path.address) &&
           (search->copy ? instruction_decode(code_copy_at(search->copy, path.address), &next)
                         : decode(search->image, path.address, &next))) {
        map_set_number(&search->visited, path.address, 1);
        if (next.is.mnemonic == ZYDIS_MNEMONIC_RET || is_tail_call(&next))
            return conclude(&path, rule);
        /* A thread's first frame ends by asking the kernel to end the thread. */
        if (next.is.mnemonic == ZYDIS_MNEMONIC_HLT && path.after_syscall && !path.branched) {
            rule->kind = RULE_ROOT;
            return true;
        }
        bool direct =
            next.is.operand_count_visible && next.operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
        uint64_t destination =
            path.address + next.is.length + (direct ? next.operand->imm.value.u : 0);
        if (next.is.mnemonic == ZYDIS_MNEMONIC_JMP && direct) {
            path.address = destination;
            path.after_call = false;
            continue;
        }
        /* An indirect jump goes to a case of a switch, or is a tail call. The code after it is
         * another case, or the next function, and returns to the same place either way. */
        if (next.is.mnemonic == ZYDIS_MNEMONIC_JMP) {
            queue_branch(search, path, destination);
            return false;
        }
        if (never_continues(&next) ||
            (path.after_call && next.is.mnemonic == ZYDIS_MNEMONIC_ENDBR64))
            return false;
        execute(&path, &next);
        /* The frame is down. Generated code may go on to drop its arguments, and lose us. */
        if (next.is.mnemonic == ZYDIS_MNEMONIC_LEAVE)
            return conclude(&path, rule);
        if (next.is.meta.category == ZYDIS_CATEGORY_COND_BR && direct) {
            path.branched = true;
            queue_branch(search, path, destination);
        }
    }
    return false;
}

static bool infer_from_epilogue(struct search search, uint64_t address, bool is_return_address,
                                struct unwind_rule *rule)
{
    struct path *first = ARRAY_PUSH(&search.paths);
    *first = path_from(address);
    first->after_call = is_return_address;
    if (is_return_address)
        first->sp_at_call = first->now[X86_RSP];
    bool found = false;
    for (size_t i = 0; i < search.paths.count && !found; i++)
        found = follow(&search, search.paths.items[i], rule);
    free(search.paths.items);
    map_release(&search.visited);
    return found;
}

static bool opens_frame(const struct instruction *instruction)
{
    int target = instruction_first_register(instruction);
    ZydisMnemonic mnemonic = instruction->is.mnemonic;
    return (mnemonic == ZYDIS_MNEMONIC_PUSH && target >= 0) ||
           (mnemonic == ZYDIS_MNEMONIC_SUB && target == X86_RSP) ||
           mnemonic == ZYDIS_MNEMONIC_ENDBR64;
}

/* Reads straight on from a function's start, as its frame keeps one size once it is built. */
static bool infer_from_start(struct image *image, uint64_t start, uint64_t address,
                             struct unwind_rule *rule)
{
    struct path path = path_from(start);
    struct instruction next;
    while (path.address < address && decode(image, path.address, &next) &&
           next.is.mnemonic != ZYDIS_MNEMONIC_RET)
        execute(&path, &next);
    struct value sp = path.now[X86_RSP];
    if (path.address != address || !value_is_sum(sp, X86_RSP) || -sp.offset % 16 != 8)
        return false;
    *rule = frame_rule((struct value){ VALUE_SUM, X86_RSP, -sp.offset });
    for (int number = 0; number < REGISTER_COUNT; number++)
        if (REGISTERS_PRESERVED >> number & 1 && path.pushed_at[number].form == VALUE_SUM)
            rule_save(rule, number, (int32_t)path.pushed_at[number].offset - 8);
    return true;
}

static bool infer_from_prologue(struct image *image, uint64_t address, struct unwind_rule *rule)
{
    struct instruction first;
    for (uint64_t start = address - 1; address - start < MAX_PROLOGUE_DISTANCE; start--)
        if (decode(image, start, &first) && opens_frame(&first) &&
            preceded_by(image, start, may_end_function) &&
            infer_from_start(image, start, address, rule))
            return true;
    return false;
}

/* The code that the kernel starts: it passes on the stack pointer, where the arguments are. A
 * library's entry address may be just its first function. */
static bool is_entry_code(struct image *image, uint64_t address)
{
    GElf_Ehdr header;
    if (!gelf_getehdr(image_elf(image), &header) || address - header.e_entry > MAX_ENTRY_BYTES)
        return false;
    bool passes_stack = false;
    struct instruction next;
    uint64_t at = header.e_entry;
    while (at - header.e_entry < MAX_ENTRY_BYTES && decode(image, at, &next)) {
        at += next.is.length;
        passes_stack |= next.is.mnemonic == ZYDIS_MNEMONIC_MOV &&
                        instruction_register(&next.operand[1]) == X86_RSP;
        if (never_continues(&next))
            break;
    }
    return passes_stack && address < at;
}

void code_infer_rule(struct image *image, uint64_t address, bool is_return_address,
                     struct unwind_rule *rule)
{
    if (is_entry_code(image, address))
        rule->kind = RULE_ROOT;
    else if (!infer_from_epilogue((struct search){ .image = image, .limit = MAX_FOLLOWED }, address,
                                  is_return_address, rule) &&
             is_return_address)
        infer_from_prologue(image, address, rule);
}

/* Compilers for x86-64 describe every instruction. */
void code_correct_rule(struct image *image, uint64_t address, uint64_t start, uint64_t end,
                       struct unwind_rule *rule)
{
    (void)image, (void)address, (void)start, (void)end, (void)rule;
}

void code_go_rule(uint32_t frame_bytes, struct unwind_rule *rule)
{
    rule->frame_register = X86_RSP;
    rule->frame_offset = (int32_t)(frame_bytes + sizeof(uint64_t));
    rule_save(rule, X86_RIP, -8);
    /* A Go function that has a frame at all keeps its caller's frame pointer at the top of it. */
    if (frame_bytes)
        rule_save(rule, X86_RBP, -16);
}

bool code_copy_infer_rule(const struct code_copy *copy, uint64_t address, bool is_return_address,
                          size_t limit, struct unwind_rule *rule)
{
    return infer_from_epilogue((struct search){ .copy = copy, .limit = limit }, address,
                               is_return_address, rule);
}
