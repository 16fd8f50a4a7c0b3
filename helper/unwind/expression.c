#include "unwind/expression.h"

#include <dwarf.h>

enum {
    MAX_DEPTH = 32,
    MAX_STEPS = 1000,
};

/* Like a cursor, it yields zeros once it has failed. */
struct machine {
    const struct expression_inputs *inputs;
    uint64_t values[MAX_DEPTH];
    size_t depth;
    bool failed, is_value;
};

static void push(struct machine *machine, uint64_t value)
{
    if (machine->depth == MAX_DEPTH)
        machine->failed = true;
    else
        machine->values[machine->depth++] = value;
}

static uint64_t peek(struct machine *machine, uint64_t below_top)
{
    machine->failed |= below_top >= machine->depth;
    return machine->failed ? 0 : machine->values[machine->depth - 1 - below_top];
}

static uint64_t pop(struct machine *machine)
{
    uint64_t value = peek(machine, 0);
    machine->depth -= !machine->failed;
    return value;
}

static void push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
    machine->failed |= !registers_know(machine->inputs->registers, number);
    push(machine, machine->failed ? 0 : machine->inputs->registers->value[number] + offset);
}

static void dereference(struct machine *machine, uint64_t size)
{
    uint64_t value = 0, address = pop(machine);
    machine->failed |= !stack_read(machine->inputs->stack, address, &value);
    push(machine, size < sizeof(value) ? value & ((1ULL << size * 8) - 1) : value);
}

static bool combine(uint8_t operation, uint64_t a, uint64_t b, uint64_t *out)
{
    int64_t signed_a = a, signed_b = b;
    bool divisible = b && !(signed_a == INT64_MIN && signed_b == -1);
    /* clang-format off */
    switch (operation) {
    case DW_OP_plus:  *out = a + b; return true;
    case DW_OP_minus: *out = a - b; return true;
    case DW_OP_mul:   *out = a * b; return true;
    case DW_OP_div:   *out = divisible ? signed_a / signed_b : 0; return divisible;
    case DW_OP_mod:   *out = b ? a % b : 0; return b;
    case DW_OP_and:   *out = a & b; return true;
    case DW_OP_or:    *out = a | b; return true;
    case DW_OP_xor:   *out = a ^ b; return true;
    case DW_OP_shl:   *out = b < 64 ? a << b : 0; return true;
    case DW_OP_shr:   *out = b < 64 ? a >> b : 0; return true;
    case DW_OP_shra:  *out = signed_a >> (b < 64 ? b : 63); return true;
    case DW_OP_eq:    *out = a == b; return true;
    case DW_OP_ne:    *out = a != b; return true;
    case DW_OP_lt:    *out = signed_a < signed_b; return true;
    case DW_OP_le:    *out = signed_a <= signed_b; return true;
    case DW_OP_gt:    *out = signed_a > signed_b; return true;
    case DW_OP_ge:    *out = signed_a >= signed_b; return true;
    default:          return false;
    }
    /* clang-format on */
}

/* Moves the top value below the next `count` - 1. */
static void rotate(struct machine *machine, size_t count)
{
    uint64_t top = peek(machine, 0);
    peek(machine, count - 1);
    if (machine->failed)
        return;
    uint64_t *first = machine->values + machine->depth - count;
    memmove(first + 1, first, (count - 1) * sizeof(*first));
    *first = top;
}

static void execute(struct machine *machine, const Dwarf_Op *operation)
{
    uint64_t value;
    /* clang-format off */
    switch (operation->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:     push(machine, operation->atom - DW_OP_lit0); break;
    case DW_OP_const1u ... DW_OP_consts: push(machine, operation->number); break;
    case DW_OP_call_frame_cfa:           push(machine, machine->inputs->frame_address); break;
    case DW_OP_plus_uconst:              push(machine, pop(machine) + operation->number); break;
    case DW_OP_neg:                      push(machine, -pop(machine)); break;
    case DW_OP_not:                      push(machine, ~pop(machine)); break;
    case DW_OP_dup:                      push(machine, peek(machine, 0)); break;
    case DW_OP_over:                     push(machine, peek(machine, 1)); break;
    case DW_OP_pick:                     push(machine, peek(machine, operation->number)); break;
    case DW_OP_drop:                     pop(machine); break;
    case DW_OP_swap:                     rotate(machine, 2); break;
    case DW_OP_rot:                      rotate(machine, 3); break;
    case DW_OP_deref:                    dereference(machine, sizeof(value)); break;
    case DW_OP_deref_size:               dereference(machine, operation->number); break;
    case DW_OP_stack_value:              machine->is_value = true; break;
    case DW_OP_nop:                      break;
    /* clang-format on */
    case DW_OP_abs:
        value = pop(machine);
        push(machine, (int64_t)value < 0 ? -value : value);
        break;
    case DW_OP_breg0 ... DW_OP_breg31:
        push_register(machine, operation->atom - DW_OP_breg0, operation->number);
        break;
    case DW_OP_bregx:
        push_register(machine, operation->number, operation->number2);
        break;
    case DW_OP_reg0 ... DW_OP_reg31:
    case DW_OP_regx:
        value =
            operation->atom == DW_OP_regx ? operation->number : operation->atom - 0U - DW_OP_reg0;
        push_register(machine, value, 0);
        machine->is_value = true;
        break;
    default:
        value = pop(machine);
        if (!combine(operation->atom, pop(machine), value, &value))
            machine->failed = true;
        push(machine, value);
    }
}

/* A jump gives its distance in bytes from its own end; to the very end is allowed. */
static size_t jump_target(const Dwarf_Op *operations, size_t count, const Dwarf_Op *jump)
{
    uint64_t offset = jump->offset + 3 + (int16_t)jump->number;
    size_t index = 0;
    while (index < count && operations[index].offset != offset)
        index++;
    return index;
}

bool expression_evaluate(const Dwarf_Op *operations, size_t count,
                         const struct expression_inputs *inputs, struct expression_result *result)
{
    struct machine machine = { .inputs = inputs };
    for (size_t at = 0, steps = 0; at < count && !machine.failed; steps++) {
        const Dwarf_Op *operation = &operations[at++];
        machine.failed = steps == MAX_STEPS;
        if (operation->atom != DW_OP_skip && operation->atom != DW_OP_bra)
            execute(&machine, operation);
        else if (operation->atom == DW_OP_skip || pop(&machine))
            at = jump_target(operations, count, operation);
    }
    *result = (struct expression_result){ pop(&machine), machine.is_value };
    return !machine.failed;
}
