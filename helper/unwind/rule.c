#include "unwind/rule.h"

#include "unwind/expression.h"

/* In an epilogue the tables still place a register in the slot that it was popped from, and a leaf
 * may use the 128 bytes below its stack pointer. Neither is in the copy. */
static bool already_popped(const struct stack *stack, uint64_t address)
{
    return stack->start - address - 1 < 128;
}

/* A step by the frame pointer tells only a lower bound of the stack pointer, where a frame's record
 * may lie anywhere in it. But if this frame has a record too, the frame pointer places the rest. */
static bool frame_address_by_record(const struct unwind_rule *rule,
                                    const struct registers *registers, uint64_t *out)
{
    if (rule->frame_register != REGISTER_SP || !registers_know(registers, REGISTER_FP) ||
        !rule->saved_count || rule->saved_register[0] != REGISTER_PC)
        return false;
    for (size_t i = 1; i < rule->saved_count; i++)
        if (rule->saved_register[i] == REGISTER_FP &&
            rule->saved_offset[i] + 8LL == rule->saved_offset[0]) {
            *out = registers->value[REGISTER_FP] - rule->saved_offset[i];
            return true;
        }
    return false;
}

static enum step apply_offsets(const struct unwind_rule *rule, struct registers *registers,
                               struct stack *stack)
{
    uint64_t caller_sp, values[RULE_MAX_SAVED];
    if (registers_know(registers, rule->frame_register))
        caller_sp = registers->value[rule->frame_register] + rule->frame_offset;
    else if (!HAS_LINK_REGISTER || !frame_address_by_record(rule, registers, &caller_sp))
        return STEP_STUCK;
    /* Such a frame may take no room. It cannot repeat, as its caller's link register is unknown. */
    bool by_link = HAS_LINK_REGISTER && rule->link_register;
    if (by_link ? !registers_know(registers, rule->link_register) ||
                      caller_sp < registers->value[REGISTER_SP]
                : caller_sp <= registers->value[REGISTER_SP])
        return STEP_STUCK;
    for (size_t i = 0; i < rule->saved_count; i++) {
        uint64_t address = caller_sp + rule->saved_offset[i];
        if (rule->saved_register[i] != REGISTER_PC && already_popped(stack, address))
            values[i] = registers->value[rule->saved_register[i]];
        else if (!stack_read(stack, address, &values[i]))
            return STEP_STUCK;
    }
    registers->known &= REGISTERS_PRESERVED;
    if (by_link) {
        registers_set(registers, REGISTER_PC, registers->value[rule->link_register]);
        registers->known &= ~(1ULL << rule->link_register);
    }
    for (size_t i = 0; i < rule->saved_count; i++)
        registers_set(registers, rule->saved_register[i], values[i]);
    registers->value[REGISTER_PC] = return_address_plain(registers->value[REGISTER_PC]);
    registers_set(registers, REGISTER_SP, caller_sp);
    return STEP_MOVED;
}

static enum step apply_frame_pointer(struct registers *registers, struct stack *stack)
{
    static const struct unwind_rule chain = {
        .frame_register = REGISTER_FP,
        .frame_offset = 16,
        .saved_count = 2,
        .saved_register = { REGISTER_FP, REGISTER_PC },
        .saved_offset = { -16, -8 },
    };
    uint64_t fp = registers->value[REGISTER_FP];
    if (fp % 8 || fp < registers->value[REGISTER_SP])
        return STEP_STUCK;
    enum step step = apply_offsets(&chain, registers, stack);
    if (HAS_LINK_REGISTER && step == STEP_MOVED)
        registers->known &= ~(1ULL << REGISTER_SP);
    return step;
}

static void recover_register(Dwarf_Frame *frame, unsigned number, struct expression_inputs *inputs,
                             struct registers *caller)
{
    Dwarf_Op space[3], *operations;
    size_t count;
    struct expression_result result = { 0 };
    if (dwarf_frame_register(frame, number, space, &operations, &count) != 0 ||
        (count && !expression_evaluate(operations, count, inputs, &result)))
        return;
    bool untouched = !count || (!result.is_value && already_popped(inputs->stack, result.number));
    bool kept =
        REGISTERS_PRESERVED >> number & 1 || (HAS_LINK_REGISTER && number == REGISTER_RETURN);
    if (untouched && kept && registers_know(inputs->registers, number))
        registers_set(caller, number, inputs->registers->value[number]);
    else if (!untouched &&
             (result.is_value || stack_read(inputs->stack, result.number, &result.number)))
        registers_set(caller, number, result.number);
}

static enum step apply_dwarf(const struct unwind_rule *rule, struct registers *registers,
                             struct stack *stack)
{
    struct expression_inputs inputs = { registers, stack, 0 };
    struct expression_result frame_address;
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_frame_cfa(rule->frame, &operations, &count) != 0 ||
        !expression_evaluate(operations, count, &inputs, &frame_address))
        return STEP_STUCK;
    inputs.frame_address = frame_address.number;

    struct registers caller = { 0 };
    registers_set(&caller, REGISTER_SP, inputs.frame_address);
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        recover_register(rule->frame, number, &inputs, &caller);
    if (HAS_LINK_REGISTER && !registers_know(&caller, REGISTER_PC) &&
        registers_know(&caller, REGISTER_RETURN)) {
        registers_set(&caller, REGISTER_PC, return_address_plain(caller.value[REGISTER_RETURN]));
        caller.known &= ~(1ULL << REGISTER_RETURN);
    }
    bool same_place = caller.value[REGISTER_SP] == registers->value[REGISTER_SP] &&
                      caller.value[REGISTER_PC] == registers->value[REGISTER_PC];
    if (!registers_know(&caller, REGISTER_PC) || same_place)
        return STEP_STUCK;
    *registers = caller;
    return STEP_MOVED;
}

static enum step apply_signal_return(struct registers *registers, struct stack *stack)
{
    if (HAS_LINK_REGISTER && !registers_know(registers, REGISTER_SP))
        return STEP_STUCK;
    struct registers interrupted = { 0 };
    uint64_t address = registers->value[REGISTER_SP] + SIGNAL_CONTEXT_OFFSET, value;
    for (size_t i = 0; i < REGISTER_COUNT; i++, address += sizeof(value)) {
        if (!stack_read(stack, address, &value))
            return STEP_STUCK;
        registers_set(&interrupted, registers_in_signal_context[i], value);
    }
    *registers = interrupted;
    return STEP_MOVED;
}

enum step rule_apply(const struct unwind_rule *rule, struct registers *registers,
                     struct stack *stack)
{
    switch (rule->kind) {
    case RULE_OFFSETS:
        return apply_offsets(rule, registers, stack);
    case RULE_FRAME_POINTER:
        return apply_frame_pointer(registers, stack);
    case RULE_DWARF:
        return apply_dwarf(rule, registers, stack);
    case RULE_SIGNAL_RETURN:
        return apply_signal_return(registers, stack);
    case RULE_ROOT:
        return STEP_ROOT;
    default:
        return STEP_STUCK;
    }
}
