#include "base/memory.h"
#include "support/unit.h"
#include "unwind/expression.h"
#include "unwind/rule.h"

#include <dwarf.h>

#define PRESERVED __builtin_ctzll(REGISTERS_PRESERVED)

static const uint64_t words[] = { 0x11, 0x22, 0x33, 0x44 };

static struct stack stack_at_0x1000(void)
{
    return (struct stack){ .start = 0x1000, .bytes = (const void *)words, .size = sizeof(words) };
}

static struct registers at(uint64_t pc)
{
    struct registers registers = { 0 };
    registers_set(&registers, REGISTER_PC, pc);
    registers_set(&registers, REGISTER_SP, 0x1000);
    registers_set(&registers, PRESERVED, 0xb);
    return registers;
}

static bool evaluate(const Dwarf_Op *operations, size_t count, uint64_t pc, uint64_t *out)
{
    struct registers registers = at(pc);
    struct stack stack = stack_at_0x1000();
    struct expression_result result;
    bool evaluated = expression_evaluate(
        operations, count, &(struct expression_inputs){ &registers, &stack, 0 }, &result);
    *out = result.number;
    return evaluated;
}

TEST(the_linkers_expression_for_a_plt_entry_counts_its_push)
{
    const Dwarf_Op plt[] = { { DW_OP_bregx, REGISTER_SP, 8 },
                             { DW_OP_bregx, REGISTER_PC },
                             { DW_OP_lit15 },
                             { DW_OP_and },
                             { DW_OP_lit11 },
                             { DW_OP_ge },
                             { DW_OP_lit3 },
                             { DW_OP_shl },
                             { DW_OP_plus } };
    uint64_t frame;
    EXPECT(evaluate(plt, COUNT_OF(plt), 0x400a, &frame) && frame == 0x1008);
    EXPECT(evaluate(plt, COUNT_OF(plt), 0x400b, &frame) && frame == 0x1010);
}

TEST(an_expression_that_cannot_be_trusted_fails)
{
    const Dwarf_Op bad[][3] = {
        { { DW_OP_lit1 }, { DW_OP_lit0 }, { DW_OP_div } },
        { { DW_OP_lit1 }, { DW_OP_drop }, { DW_OP_drop } },
        { { DW_OP_lit1 }, { DW_OP_lit2 }, { DW_OP_rot } },
        { { DW_OP_nop }, { DW_OP_bregx, REGISTER_SP, 32 }, { DW_OP_deref } },
        { { DW_OP_nop }, { DW_OP_nop }, { DW_OP_breg0 } },
        { { DW_OP_nop }, { DW_OP_nop }, { DW_OP_bregx, 1000 } },
        { { DW_OP_lit0 }, { DW_OP_nop, .offset = 1 }, { DW_OP_skip, (uint64_t)-4, .offset = 2 } },
        { { DW_OP_lit0 }, { DW_OP_dup, .offset = 1 }, { DW_OP_skip, (uint64_t)-4, .offset = 2 } },
    };
    uint64_t ignored;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        EXPECT(!evaluate(bad[i], 3, 0, &ignored));
}

static struct unwind_rule frame_of(int32_t bytes)
{
    struct unwind_rule rule = { .kind = RULE_OFFSETS,
                                .frame_register = REGISTER_SP,
                                .frame_offset = bytes };
    rule_save(&rule, REGISTER_PC, -8);
    rule_save(&rule, PRESERVED, -16);
    return rule;
}

TEST(a_register_that_an_epilogue_has_popped_keeps_its_value)
{
    struct stack stack = stack_at_0x1000();
    struct unwind_rule before = frame_of(16), after = frame_of(8);
    struct registers registers = at(1);
    EXPECT_INT(rule_apply(&before, &registers, &stack), STEP_MOVED);
    EXPECT(registers.value[PRESERVED] == 0x11 && registers.value[REGISTER_PC] == 0x22);
    registers = at(1);
    EXPECT_INT(rule_apply(&after, &registers, &stack), STEP_MOVED);
    EXPECT(registers.value[PRESERVED] == 0xb && registers.value[REGISTER_PC] == 0x11);
}

TEST(a_frame_beyond_the_copy_says_what_was_missing)
{
    struct stack stack = stack_at_0x1000();
    struct unwind_rule rule = frame_of(4096);
    struct registers registers = at(1);
    EXPECT_INT(rule_apply(&rule, &registers, &stack), STEP_STUCK);
    EXPECT_INT(stack.missed, 0x1ff8);
    EXPECT_INT(registers.value[REGISTER_SP], 0x1000);
}
