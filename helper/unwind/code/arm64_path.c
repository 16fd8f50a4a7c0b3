#include "unwind/code/arm64_path.h"

static const struct value unknown = { VALUE_UNKNOWN, 0, 0 };

struct path path_from(uint64_t address)
{
    struct path path = { .address = address };
    for (int number = 0; number < REGISTER_COUNT; number++)
        path.now[number] = (struct value){ VALUE_SUM, number, 0 };
    return path;
}

/* A move is the addition of 0, and keeps a value of any form. */
static struct value plus(struct value value, int64_t offset)
{
    return offset ? value_plus(value, offset) : value;
}

static struct value load(const struct path *path, struct value address)
{
    if (address.form != VALUE_SUM)
        return unknown;
    for (int number = 0; number < REGISTER_COUNT; number++)
        if (value_is_same_sum(path->stored_at[number], address))
            return path->stored[number];
    address.form = VALUE_LOADED;
    return address;
}

static void forget(struct path *path, uint64_t registers)
{
    for (; registers; registers &= registers - 1)
        path->now[__builtin_ctzll(registers)] = unknown;
}

void path_call(struct path *path)
{
    forget(path, ((1ULL << ARM64_SP) - 1) & ~REGISTERS_PRESERVED);
}

static void transfer(struct path *path, const struct instruction *instruction)
{
    struct value base = path->now[instruction->source];
    forget(path, instruction->writes);
    for (int i = 0; i < 2; i++) {
        int number = instruction->target[i];
        struct value address = plus(base, instruction->amount + 8LL * i);
        if (number == NO_REGISTER)
            continue;
        if (instruction->operation == OPERATION_LOAD) {
            path->now[number] = load(path, address);
        } else if (value_is_sum(address, ARM64_SP) &&
                   path->stored_at[number].form == VALUE_UNKNOWN) {
            path->stored_at[number] = address;
            path->stored[number] = path->now[number];
        }
    }
    if (instruction->advance)
        path->now[instruction->source] = plus(base, instruction->advance);
}

static struct value result_of(const struct path *path, const struct instruction *instruction)
{
    if (instruction->operation == OPERATION_CONSTANT)
        return (struct value){ VALUE_CONSTANT, 0, instruction->amount };
    if (instruction->operation == OPERATION_ADD)
        return plus(path->now[instruction->source], instruction->amount);
    struct value index =
        instruction->index == NO_REGISTER ? unknown : path->now[instruction->index];
    return index.form == VALUE_CONSTANT
               ? plus(path->now[instruction->source], instruction->amount * index.offset)
               : unknown;
}

void path_execute(struct path *path, const struct instruction *instruction)
{
    path->address += INSTRUCTION_BYTES;
    switch (instruction->operation) {
    case OPERATION_ADD:
    case OPERATION_ADD_BOTH:
    case OPERATION_CONSTANT:
        if (instruction->target[0] != NO_REGISTER)
            path->now[instruction->target[0]] = result_of(path, instruction);
        break;
    case OPERATION_LOAD:
    case OPERATION_STORE:
        transfer(path, instruction);
        break;
    case OPERATION_CALL:
        path_call(path);
        break;
    default:
        forget(path, instruction->writes);
    }
}

bool path_rule_at_start(const struct path *path, int link, struct unwind_rule *out)
{
    struct value sp = path->now[ARM64_SP], pc = path->now[link];
    if (sp.form != VALUE_SUM || (sp.base == ARM64_SP && sp.offset < 0))
        return false;
    struct unwind_rule rule = { .kind = RULE_OFFSETS,
                                .frame_register = sp.base,
                                .frame_offset = (int32_t)sp.offset };
    if (pc.form == VALUE_SUM && pc.base && !pc.offset)
        rule.link_register = pc.base;
    else if (pc.form == VALUE_LOADED && pc.base == sp.base && pc.offset < sp.offset)
        rule_save(&rule, ARM64_PC, (int32_t)(pc.offset - sp.offset));
    else
        return false;
    for (int number = 0; number < REGISTER_COUNT; number++) {
        struct value value = path->now[number];
        if (REGISTERS_PRESERVED >> number & 1 && value.form == VALUE_LOADED &&
            value.base == sp.base)
            rule_save(&rule, number, (int32_t)(value.offset - sp.offset));
    }
    *out = rule;
    return true;
}

static bool saved_its_own(const struct path *path, int number)
{
    return value_is_sum(path->stored[number], number) && !path->stored[number].offset;
}

bool path_rule_at_end(const struct path *path, struct unwind_rule *out)
{
    /* The frame pointer stays put while the stack pointer may not. */
    int base = value_is_sum(path->now[ARM64_FP], ARM64_SP) && saved_its_own(path, ARM64_FP)
                   ? ARM64_FP
                   : ARM64_SP;
    if (!value_is_sum(path->now[base], ARM64_SP) || path->now[base].offset > 0)
        return false;
    struct unwind_rule rule = { .kind = RULE_OFFSETS,
                                .frame_register = base,
                                .frame_offset = (int32_t)-path->now[base].offset };
    if (saved_its_own(path, ARM64_LR))
        rule_save(&rule, ARM64_PC, (int32_t)path->stored_at[ARM64_LR].offset);
    else if (value_is_sum(path->now[ARM64_LR], ARM64_LR))
        rule.link_register = ARM64_LR;
    else
        return false;
    for (int number = 0; number < REGISTER_COUNT; number++)
        if (REGISTERS_PRESERVED >> number & 1 && saved_its_own(path, number))
            rule_save(&rule, number, (int32_t)path->stored_at[number].offset);
    *out = rule;
    return true;
}
