#include "runtimes/interpreter/generated_code.h"

#include "unwind/code/code.h"

uint64_t generated_code_caller(const struct runtime_target *target, struct walk *walk,
                               uint64_t slot)
{
    uint64_t address, start, end;
    if (!stack_read(&walk->stack, slot, &address))
        return 0;
    address = return_address_plain(address);
    uint64_t linked = address - target->bias;
    return image_function_bounds(target->image, linked, &start, &end) && linked != start &&
                   code_follows_call(target->image, linked)
               ? address
               : 0;
}

enum step generated_code_leave(struct walk *walk, uint64_t slot, bool saved)
{
    struct registers *registers = &walk->registers;
    uint64_t fp = registers->value[REGISTER_FP], below = slot - sizeof(slot), address;
    bool knows_fp = registers_know(registers, REGISTER_FP);
    /* With a link register, the address is on the stack only once the frame has its pointer. */
    if ((HAS_LINK_REGISTER && (!knows_fp || fp != below)) ||
        !stack_read(&walk->stack, slot, &address))
        return STEP_STUCK;
    if (saved || (knows_fp && fp >= registers->value[REGISTER_SP] && fp < slot))
        knows_fp = stack_read(&walk->stack, saved ? below : fp, &fp);
    registers->known = 0;
    registers_set(registers, REGISTER_PC, return_address_plain(address));
    registers_set(registers, REGISTER_SP, slot + sizeof(slot));
    if (knows_fp)
        registers_set(registers, REGISTER_FP, fp);
    return STEP_MOVED;
}
