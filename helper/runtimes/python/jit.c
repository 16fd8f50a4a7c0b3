#include "runtimes/python/jit.h"

#include "runtimes/interpreter/generated_code.h"

/* The loop enters a trace through a shim, which saves five registers, or rbp and then those. */
enum {
    SHIM_BYTES = 48,
    SHIM_WITH_FRAME_POINTER_BYTES = 64,
};

enum {
    MAX_LOOP_FRAME_BYTES = 4096
};

/* A trampoline does nothing but call the loop. */
static bool leave_trampoline(struct python_jit *jit, struct walk *walk, enum step *step)
{
    bool calls_loop =
        walk->frames.count &&
        interpreter_in_loop(jit->interpreter, walk->frames.items[walk->frames.count - 1].pc);
    uint64_t slot = generated_code_first_slot(walk);
    if ((!calls_loop && !address_range_has(jit->trampolines, walk_pc(walk))) ||
        !generated_code_caller(jit->target, walk, slot))
        return false;
    jit->trampolines = (struct address_range){ walk->mapping->start, walk->mapping->end };
    walk_add_stand_in(walk, "[Python trampoline]");
    *step = generated_code_leave(walk, slot, false);
    return true;
}

/* This tells a trace from code that a library generated, and that the loop reached through C. */
static bool returns_to_shim(const struct python_jit *jit, struct walk *walk, uint64_t shim_slot)
{
    uint64_t address;
    if (shim_slot < walk->registers.value[REGISTER_SP] ||
        !stack_read(&walk->stack, shim_slot, &address))
        return false;
    const struct mapping *mapping = mappings_find(&walk->process->mappings, address);
    return mapping && (!mapping->module || generated_code_caller(jit->target, walk, shim_slot));
}

/* Where the shim leaves rbp alone, an instruction that needs it pushes it first. The loop needs it
 * back only if it is its frame pointer, and so an address further up the stack. */
static void recover_frame_pointer(struct walk *walk, uint64_t pushed_at)
{
    uint64_t pushed, fp = walk->registers.value[REGISTER_FP];
    if (fp - pushed_at > MAX_LOOP_FRAME_BYTES && pushed_at >= walk->registers.value[REGISTER_SP] &&
        stack_read(&walk->stack, pushed_at, &pushed))
        registers_set(&walk->registers, REGISTER_FP, pushed);
}

/* A trace jumps from one instruction's code to the next. Its frame is smaller than the loop's, so
 * no return address that an inner call of the loop left behind can lie in it. */
static bool leave_trace(const struct python_jit *jit, struct walk *walk, enum step *step)
{
    uint64_t first = generated_code_first_slot(walk), address;
    for (uint64_t slot = first;
         slot - first < GENERATED_MAX_FRAME_BYTES && stack_read(&walk->stack, slot, &address);
         slot += GENERATED_SLOT_STRIDE) {
        if (!interpreter_in_loop(jit->interpreter, address) ||
            !generated_code_caller(jit->target, walk, slot))
            continue;
        bool in_shim = slot - first <= SHIM_BYTES;
        bool short_shim = returns_to_shim(jit, walk, slot - SHIM_BYTES);
        bool long_shim =
            !short_shim && returns_to_shim(jit, walk, slot - SHIM_WITH_FRAME_POINTER_BYTES);
        if (!in_shim && !short_shim && !long_shim)
            continue;
        if (short_shim)
            recover_frame_pointer(walk, slot - SHIM_BYTES - sizeof(slot));
        walk_add_stand_in(walk, "[Python JIT code]");
        *step = generated_code_leave(walk, slot, long_shim);
        return true;
    }
    return false;
}

bool python_jit_step(struct python_jit *jit, struct walk *walk, enum step *step)
{
    return generated_code_is_here(walk) && (leave_trampoline(jit, walk, step) ||
                                            (!HAS_LINK_REGISTER && leave_trace(jit, walk, step)));
}
