#include "runtimes/ruby/yjit.h"

#include "unwind/code/code.h"

#include <sys/param.h>

enum {
    CONTEXT_REGISTER = BY_ARCHITECTURE(12, 20), /* r12 or x20 */
    MAX_FRAME_BYTES = 512,
    STACK_ALIGNMENT = 16,
};

/* Other libraries generate code too. YJIT's is in one region, and has the context in a register
 * except just after its entry and before its return. */
static bool is_generated_by_yjit(struct yjit *yjit, const struct walk *walk)
{
    if (walk->site || !walk->mapping)
        return false;
    if (address_range_has(yjit->code, walk_pc(walk)))
        return true;
    if (!registers_know(&walk->registers, CONTEXT_REGISTER) || walk->mapping->module ||
        !ruby_vm_has_context(yjit->vm, yjit->target->memory,
                             walk->registers.value[CONTEXT_REGISTER]))
        return false;
    yjit->code = (struct address_range){ walk->mapping->start, walk->mapping->end };
    return true;
}

static bool returns_to_ruby(const struct runtime_target *target, uint64_t address)
{
    uint64_t linked = address - target->bias, start, end;
    return image_function_bounds(target->image, linked, &start, &end) && linked != start &&
           code_follows_call(target->image, linked);
}

/* Only Ruby itself calls that code, and only saved registers lie below its return address. That is
 * the upper word of an aligned pair on both architectures. */
static enum step leave_frame(const struct yjit *yjit, struct walk *walk)
{
    struct registers *registers = &walk->registers;
    uint64_t sp = registers->value[REGISTER_SP], fp = registers->value[REGISTER_FP], address;
    for (uint64_t slot = sp | sizeof(slot);
         slot - sp < MAX_FRAME_BYTES && stack_read(&walk->stack, slot, &address);
         slot += STACK_ALIGNMENT) {
        address = return_address_plain(address);
        if (!returns_to_ruby(yjit->target, address))
            continue;
        bool knows_fp = registers_know(registers, REGISTER_FP);
        if (knows_fp && fp == slot - sizeof(slot))
            stack_read(&walk->stack, fp, &fp);
        else if (HAS_LINK_REGISTER) /* there the frame has a pointer once it is made */
            return STEP_STUCK;
        registers->known = 0;
        registers_set(registers, REGISTER_PC, address);
        registers_set(registers, REGISTER_SP, slot + sizeof(slot));
        if (knows_fp)
            registers_set(registers, REGISTER_FP, fp);
        return STEP_MOVED;
    }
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
