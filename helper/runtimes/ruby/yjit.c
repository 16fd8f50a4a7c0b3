#include "runtimes/ruby/yjit.h"

#include "runtimes/interpreter/generated_code.h"

enum {
    CONTEXT_REGISTER = BY_ARCHITECTURE(12, 20) /* r12 or x20 */
};

/* Other libraries generate code too. YJIT's is in one region, and has the context in a register
 * except just after its entry and before its return. */
static bool is_generated_by_yjit(struct yjit *yjit, const struct walk *walk)
{
    if (!generated_code_is_here(walk))
        return false;
    if (address_range_has(yjit->code, walk_pc(walk)))
        return true;
    if (!registers_know(&walk->registers, CONTEXT_REGISTER) ||
        !ruby_vm_has_context(yjit->vm, yjit->target->memory,
                             walk->registers.value[CONTEXT_REGISTER]))
        return false;
    yjit->code = (struct address_range){ walk->mapping->start, walk->mapping->end };
    return true;
}

/* Only Ruby itself calls that code, and only saved registers lie below its return address. */
static enum step leave_frame(const struct yjit *yjit, struct walk *walk)
{
    uint64_t first = generated_code_first_slot(walk);
    for (uint64_t slot = first; slot - first < GENERATED_MAX_FRAME_BYTES;
         slot += GENERATED_SLOT_STRIDE)
        if (generated_code_caller(yjit->target, walk, slot))
            return generated_code_leave(walk, slot, false);
    return STEP_STUCK;
}

bool yjit_step(struct yjit *yjit, struct walk *walk, enum step *step)
{
    /* What calls that code is the loop, or a helper of the loop that would hide the method. */
    if (walk->frames.count && walk->frames.items[walk->frames.count - 1].role == FRAME_GENERATED &&
        walk->site && walk->mapping->module->tables.image == yjit->target->image)
        walk_cover_native(walk);
    if (!is_generated_by_yjit(yjit, walk))
        return false;
    walk_add_stand_in(walk, "[YJIT code]");
    *step = leave_frame(yjit, walk);
    return true;
}
