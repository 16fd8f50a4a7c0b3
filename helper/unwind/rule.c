#include "unwind/rule.h"

#include "unwind/expression.h"

/* In an epilogue the tables still place a register in the slot that it was popped from, and a leaf
 * may use the 128 bytes below its stack pointer. Neither is in the copy. */
static bool already_popped(const struct stack *stack, uint64_t address)
{
    return stack->start - address - 1 < 128;
}

static enum step apply_offsets(const struct unwind_rule *rule, struct registers *registers,
                               struct stack *stack)
{
    if (!registers_know(registers, rule->frame_register))
        return STEP_STUCK;
    uint64_t caller_sp = registers->value[rule->frame_register] + rule->frame_offset;
    uint64_t values[RULE_MAX_SAVED];
    if (caller_sp <= registers->value[REGISTER_SP])
        return STEP_STUCK;
    for (size_t i = 0; i < rule->saved_count; i++) {
        uint64_t address = caller_sp + rule->saved_offset[i];
        if (rule->saved_register[i] != REGISTER_PC && already_popped(stack, address))
            values[i] = registers->value[rule->saved_register[i]];
        else if (!stack_read(stack, address, &values[i]))
            return STEP_STUCK;
    }
    registers->known &= REGISTERS_PRESERVED;
    for (size_t i = 0; i < rule->saved_count; i++)
        registers_set(registers, rule->saved_register[i], values[i]);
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
    return apply_offsets(&chain, registers, stack);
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
    if (untouched && REGISTERS_PRESERVED >> number & 1 && registers_know(inputs->registers, number))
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
    bool same_place = caller.value[REGISTER_SP] == registers->value[REGISTER_SP] &&
                      caller.value[REGISTER_PC] == registers->value[REGISTER_PC];
    if (!registers_know(&caller, REGISTER_PC) || same_place)
        return STEP_STUCK;
    *registers = caller;
    return STEP_MOVED;
}

static enum step apply_signal_return(struct registers *registers, struct stack *stack)
{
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
