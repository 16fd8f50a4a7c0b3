#include "runtimes/php/jit_unwind.h"

enum {
    WORD_BYTES = 8,
    /* What opcache's code and its subroutines put below the loop's frame, at most. */
    MAX_JIT_BYTES = 96,
    MAX_FRAME_BYTES = 4096,
    FRAMES_TO_CONFIRM = 5,
};

void php_loop_find(const struct runtime_target *target, struct php_loop *loop)
{
    static const char *const callers[PHP_LOOP_CALLERS] = { "zend_execute", "zend_call_function",
                                                           "zend_generator_resume" };
    loop->code = interpreter_function(target, "execute_ex");
    for (size_t i = 0; i < PHP_LOOP_CALLERS; i++) {
        loop->callers[2 * i] = interpreter_function(target, callers[i]);
        loop->callers[2 * i + 1] =
            interpreter_branch_target(target, loop->callers[2 * i], BRANCH_JUMP);
    }
}

/* Steps from a return address to its function's caller. `certain` skips the test for a call. */
static enum step step_back(struct walk *walk, struct registers *registers, bool certain)
{
    uint64_t pc = registers->value[REGISTER_PC];
    struct mapping *mapping = mappings_find(&walk->process->mappings, pc - 1);
    if (!mapping || !mapping_image(mapping))
        return STEP_STUCK;
    struct site *site = module_site(mapping->module, pc - mapping->bias, ARRIVAL_RETURN);
    if (!certain && !module_site_follows_call(mapping->module, site, pc - mapping->bias))
        return STEP_STUCK;
    return rule_apply(&site->rule, registers, &walk->stack);
}

static bool calls_loop(const struct php_loop *loop, uint64_t return_address)
{
    for (size_t i = 0; i < COUNT_OF(loop->callers); i++)
        if (address_range_has(loop->callers[i], return_address - 1))
            return true;
    return false;
}

/* It is named by its first byte, where no handler is inlined. */
static void add_loop(const struct php_loop *loop, struct walk *walk)
{
    struct mapping *mapping = mappings_find(&walk->process->mappings, loop->code.start);
    if (!mapping || !mapping_image(mapping))
        return;
    walk->arrival = ARRIVAL_INTERRUPTED;
    walk->registers.value[REGISTER_PC] = loop->code.start;
    walk->mapping = mapping;
    walk->site = module_site(mapping->module, loop->code.start - mapping->bias, walk->arrival);
    walk_add_native(walk);
}

/* The loop jumps to opcache's code as it does to its own handlers, and lends it its frame. */
static bool return_from_loop(const struct php_loop *loop, struct walk *walk)
{
    uint64_t handler = (loop->code.start + (loop->code.end - loop->code.start) / 2) & ~3ULL;
    for (uint64_t below = 0; below <= MAX_JIT_BYTES; below += WORD_BYTES) {
        struct registers caller = walk->registers;
        registers_set(&caller, REGISTER_PC, handler);
        caller.value[REGISTER_SP] += below;
        if (step_back(walk, &caller, true) == STEP_MOVED &&
            calls_loop(loop, caller.value[REGISTER_PC])) {
            walk_add_stand_in(walk, "[PHP JIT code]");
            add_loop(loop, walk);
            walk->registers = caller;
            return true;
        }
    }
    return false;
}

/* Earlier calls leave return addresses in a frame, but the frames that they led to are gone. */
static bool leads_on(const struct php_loop *loop, struct walk *walk, struct registers registers)
{
    for (int passed = 0; passed < FRAMES_TO_CONFIRM; passed++) {
        enum step step = step_back(walk, &registers, false);
        if (step != STEP_MOVED)
            return step == STEP_ROOT;
        const struct mapping *next =
            mappings_find(&walk->process->mappings, registers.value[REGISTER_PC]);
        if (calls_loop(loop, registers.value[REGISTER_PC]) || (passed && next && !next->module))
            return true;
    }
    return true;
}

/* The caller may need its frame pointer, which is unchanged or among the saved registers. */
static bool resume_at_slot(const struct php_loop *loop, struct walk *walk, uint64_t slot,
                           uint64_t return_address)
{
    struct registers caller = { .value[REGISTER_SP] = slot + WORD_BYTES };
    /* On arm64 the rest of the frame lies above the return address. */
    caller.known = HAS_LINK_REGISTER ? 0 : 1ULL << REGISTER_SP;
    registers_set(&caller, REGISTER_PC, return_address_plain(return_address));
    for (uint64_t i = 1; i <= REGISTERS_PRESERVED_COUNT + 1; i++) {
        uint64_t frame_pointer = walk->registers.value[REGISTER_FP];
        if (i <= REGISTERS_PRESERVED_COUNT &&
            !stack_read(&walk->stack, slot - i * WORD_BYTES, &frame_pointer))
            continue;
        registers_set(&caller, REGISTER_FP, frame_pointer);
        if (leads_on(loop, walk, caller)) {
            walk->registers = caller;
            return true;
        }
    }
    return false;
}

static bool resume_in_caller(const struct php_loop *loop, struct walk *walk)
{
    uint64_t lowest = walk->registers.value[REGISTER_SP], word;
    for (uint64_t slot = lowest;
         slot - lowest < MAX_FRAME_BYTES && stack_read(&walk->stack, slot, &word);
         slot += WORD_BYTES) {
        const struct mapping *mapping =
            mappings_find(&walk->process->mappings, return_address_plain(word));
        if (mapping && mapping->module && resume_at_slot(loop, walk, slot, word))
            return true;
    }
    return false;
}

bool php_leave_generated_code(const struct php_loop *loop, struct walk *walk)
{
    if (return_from_loop(loop, walk))
        return true;
    if (!resume_in_caller(loop, walk))
        return false;
    walk_add_generated(walk, "[generated code]");
    return true;
}
