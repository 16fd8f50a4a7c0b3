#include "unwind/code/code.h"

#include "base/map.h"
#include "base/memory.h"
#include "unwind/code/arm64_path.h"

#include <gelf.h>
#include <sys/param.h>
#include <sys/syscall.h>

enum {
    MAX_FOLLOWED = 4000, /* instructions, over all paths from one address */
    MAX_PATHS = 256,
    MAX_PROLOGUE_DISTANCE = 4096, /* bytes back to a function's start */
    MAX_EDGE_BYTES = 128,         /* of a prologue, an epilogue or the entry code */
    MAX_SCANNED_BYTES = 1 << 20,
};

static bool is_at(struct image *image, uint64_t address, enum operation operation)
{
    struct instruction instruction;
    return instruction_at(image, address, &instruction) && instruction.operation == operation;
}

static bool holds_words(struct image *image, uint64_t address, uint32_t first, uint32_t second)
{
    struct cursor code = image_bytes_at(image, address);
    return cursor_u32(&code) == first && (!second || cursor_u32(&code) == second);
}

/* Where the instructions begin that run straight on to `address`. */
static uint64_t start_of_run(struct image *image, uint64_t address)
{
    struct instruction before;
    uint64_t start = address;
    while (address - start < MAX_EDGE_BYTES &&
           instruction_at(image, start - INSTRUCTION_BYTES, &before) &&
           instruction_runs_on(&before))
        start -= INSTRUCTION_BYTES;
    return start;
}

bool code_follows_call(struct image *image, uint64_t address)
{
    return is_at(image, address - INSTRUCTION_BYTES, OPERATION_CALL);
}

/* No table describes it, not even the vDSO's, so each of its places is known by its bytes. */
bool code_returns_from_signal(struct image *image, uint64_t address, bool in_kernel)
{
    /* mov x8, #SYS_rt_sigreturn; svc #0 */
    for (uint64_t done = 0; done <= 1U + in_kernel; done++)
        if (holds_words(image, address - done * INSTRUCTION_BYTES, 0xd2801168, 0xd4000001))
            return true;
    return false;
}

/* The first stub of a PLT passes two words on the stack to the dynamic linker, which drops them. */
static void drop_lazy_binding_words(struct image *image, struct path *path)
{
    const uint32_t push = 0xa9bf7bf0; /* stp x16, x30, [sp, #-16]! */
    if (holds_words(image, path->address - 4ULL * INSTRUCTION_BYTES, push, 0))
        path->now[ARM64_SP].offset += 16;
}

/* Tail calls and linkers' stubs use x16 or x17, or else come after an epilogue. */
static bool leaves_by_register(const struct path *path, const struct instruction *jump)
{
    return jump->source == ARM64_X16 || jump->source == ARM64_X17 ||
           (path->now[ARM64_LR].form == VALUE_LOADED && path->now[ARM64_SP].offset > 0);
}

struct search {
    struct image *image; /* or else */
    const struct code_copy *copy;
    size_t limit;
    ARRAY(struct path) paths;
    struct map visited;
};

static bool fetch(const struct search *search, uint64_t address, struct instruction *out)
{
    return search->copy ? instruction_in(search->copy, address, out)
                        : instruction_at(search->image, address, out);
}

static void queue_branch(struct search *search, const struct path *path, uint64_t address)
{
    if (search->paths.count == MAX_PATHS)
        return;
    struct path *branch = ARRAY_PUSH(&search->paths);
    *branch = *path;
    branch->address = address;
}

/* Follows one path, and queues those that branch off it. A call spoils the link register, so a path
 * that runs on past one that never returns, into the next function, comes to nothing. */
static bool follow(struct search *search, struct path path, struct unwind_rule *rule)
{
    struct instruction next;
    while (search->visited.count < search->limit && !map_number(&search->visited, path.address) &&
           fetch(search, path.address, &next)) {
        map_set_number(&search->visited, path.address, 1);
        switch (next.operation) {
        case OPERATION_RETURN:
            return path_rule_at_start(&path, next.source, rule);
        case OPERATION_JUMP_BY_REGISTER:
            if (search->image)
                drop_lazy_binding_words(search->image, &path);
            if (leaves_by_register(&path, &next))
                return path_rule_at_start(&path, ARM64_LR, rule);
            /* The code after it is a case of this switch or, after a tail call, the next function.
             * That returns to the same place either way. */
            queue_branch(search, &path, path.address + INSTRUCTION_BYTES);
            return false;
        case OPERATION_TRAP:
            return false;
        case OPERATION_JUMP:
            path.address += next.amount;
            continue;
        case OPERATION_JUMP_IF:
            queue_branch(search, &path, path.address + next.amount);
            break;
        default:
            break;
        }
        path_execute(&path, &next);
    }
    return false;
}

/* The size of a large frame is put in a register just before it is added to the stack pointer. */
static struct path path_with_constants(struct image *image, uint64_t address)
{
    struct path path = path_from(address), before = path_from(start_of_run(image, address));
    struct instruction next;
    while (before.address < address && instruction_at(image, before.address, &next))
        path_execute(&before, &next);
    for (int number = 0; number < ARM64_FP; number++)
        if (before.now[number].form == VALUE_CONSTANT)
            path.now[number] = before.now[number];
    return path;
}

static bool infer_from_epilogue(struct search search, struct path first, bool is_return_address,
                                struct unwind_rule *rule)
{
    if (is_return_address)
        path_call(&first);
    queue_branch(&search, &first, first.address);
    bool found = false;
    for (size_t i = 0; i < search.paths.count && !found; i++)
        found = follow(&search, search.paths.items[i], rule);
    free(search.paths.items);
    map_release(&search.visited);
    return found;
}

bool code_copy_infer_rule(const struct code_copy *copy, uint64_t address, bool is_return_address,
                          size_t limit, struct unwind_rule *rule)
{
    return infer_from_epilogue((struct search){ .copy = copy, .limit = limit }, path_from(address),
                               is_return_address, rule);
}

/* Reads straight on from a function's start, as its frame keeps one size once it is built. */
static bool infer_from_start(struct image *image, uint64_t start, uint64_t address,
                             struct unwind_rule *rule)
{
    struct path path = path_from(start);
    struct instruction next;
    while (path.address < address && instruction_at(image, path.address, &next) &&
           next.operation != OPERATION_RETURN)
        path_execute(&path, &next);
    return path.address == address && path_rule_at_end(&path, rule);
}

static bool lowers_stack(struct image *image, uint64_t address)
{
    struct instruction is;
    return instruction_at(image, address, &is) && is.source == ARM64_SP &&
           (is.advance < 0 || (is.target[0] == ARM64_SP && is.amount < 0));
}

/* For a function that never returns. Its frame may be built in several steps. */
static bool infer_from_prologue(struct image *image, uint64_t address, struct unwind_rule *rule)
{
    for (uint64_t at = address - INSTRUCTION_BYTES; address - at < MAX_PROLOGUE_DISTANCE;
         at -= INSTRUCTION_BYTES) {
        if (lowers_stack(image, at) &&
            infer_from_start(image, start_of_run(image, at), address, rule))
            return true;
    }
    return false;
}

/* The code that the kernel starts clears the link register. A library's entry address may be just
 * its first function. */
static bool is_entry_code(struct image *image, uint64_t address)
{
    GElf_Ehdr header;
    if (!gelf_getehdr(image_elf(image), &header) || address - header.e_entry > MAX_EDGE_BYTES)
        return false;
    bool clears_link = false;
    struct instruction next;
    uint64_t at = header.e_entry;
    while (at - header.e_entry < MAX_EDGE_BYTES && instruction_at(image, at, &next)) {
        at += INSTRUCTION_BYTES;
        clears_link |= next.operation == OPERATION_CONSTANT && next.target[0] == ARM64_LR;
        if (next.operation > OPERATION_CALL)
            break;
    }
    return clears_link && address < at;
}

/* A thread's first frame goes straight on to ask the kernel to end the thread. */
static bool ends_thread(struct image *image, uint64_t address)
{
    struct instruction next;
    return instruction_at(image, address, &next) && next.operation == OPERATION_CONSTANT &&
           next.target[0] == ARM64_X8 && next.amount == SYS_exit &&
           is_at(image, address + INSTRUCTION_BYTES, OPERATION_SYSTEM_CALL);
}

void code_infer_rule(struct image *image, uint64_t address, bool is_return_address,
                     struct unwind_rule *rule)
{
    if (is_entry_code(image, address) || (is_return_address && ends_thread(image, address)))
        rule->kind = RULE_ROOT;
    else if (!infer_from_epilogue((struct search){ .image = image, .limit = MAX_FOLLOWED },
                                  path_with_constants(image, address), is_return_address, rule))
        infer_from_prologue(image, address, rule);
}

/* The frame is taken down in one straight run, which begins with the reload of the link register if
 * it ends in a jump. Returns the register that then holds the return address. */
static int link_after_epilogue(struct image *image, struct path *path, uint64_t end)
{
    struct instruction next;
    for (uint64_t start = path->address;; path_execute(path, &next)) {
        if (path->address >= MIN(end, start + MAX_EDGE_BYTES) ||
            !instruction_at(image, path->address, &next))
            return NO_REGISTER;
        if (!instruction_runs_on(&next))
            break;
    }
    if (next.operation == OPERATION_RETURN)
        return next.source;
    if (next.operation != OPERATION_JUMP && next.operation != OPERATION_JUMP_BY_REGISTER)
        return NO_REGISTER;
    bool raises_stack = false, reloads_link = false;
    for (uint64_t at = start_of_run(image, path->address);
         at < path->address && instruction_at(image, at, &next); at += INSTRUCTION_BYTES) {
        raises_stack |= next.source == ARM64_SP &&
                        (next.advance > 0 || (next.target[0] == ARM64_SP && next.amount > 0));
        reloads_link |= next.operation == OPERATION_LOAD && next.source == ARM64_SP &&
                        next.writes >> ARM64_LR & 1;
    }
    return raises_stack && reloads_link ? ARM64_LR : NO_REGISTER;
}

/* LLVM before 15 describes a frame only once it is wholly built, and never says that it is gone. */
void code_correct_rule(struct image *image, uint64_t address, uint64_t start, uint64_t end,
                       struct unwind_rule *rule)
{
    if (rule->frame_register == ARM64_SP && !rule->frame_offset) {
        for (uint64_t at = address - MIN(address - start, MAX_EDGE_BYTES); at < address;
             at += INSTRUCTION_BYTES)
            if (lowers_stack(image, at) && infer_from_start(image, at, address, rule))
                return;
        return;
    }
    struct path path = path_from(address);
    int link = link_after_epilogue(image, &path, end);
    if (link != NO_REGISTER)
        path_rule_at_start(&path, link, rule);
}

/* Go keeps the return address at the bottom of a frame, or in the link register if there is none.
 * The frame pointer lies below the stack pointer, and so outside the first frame's copy. */
void code_go_rule(uint32_t frame_bytes, struct unwind_rule *rule)
{
    rule->frame_register = ARM64_SP;
    rule->frame_offset = (int32_t)frame_bytes;
    if (rule->frame_offset > 0)
        rule_save(rule, ARM64_PC, -rule->frame_offset);
    else
        rule->link_register = ARM64_LR;
}

bool code_largest_branch_target(struct image *image, uint64_t address, uint64_t size,
                                enum branch_kind kind, uint64_t *start, uint64_t *end)
{
    size = MIN(size, MAX_SCANNED_BYTES);
    *start = *end = 0;
    struct instruction is;
    for (uint64_t at = address; at - address < size && instruction_at(image, at, &is);
         at += INSTRUCTION_BYTES) {
        bool jumps = is.operation == OPERATION_JUMP || is.operation == OPERATION_JUMP_IF;
        uint64_t target = at + is.amount, from, to;
        if ((kind == BRANCH_JUMP ? jumps : is.operation == OPERATION_CALL) &&
            target - address >= size && image_function_bounds(image, target, &from, &to) &&
            to - from > *end - *start && (kind == BRANCH_JUMP || target == from)) {
            *start = from;
            *end = to;
        }
    }
    return *end > *start;
}
