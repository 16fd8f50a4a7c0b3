#include "worker/stack_bounds.h"

#include "support/unit.h"

enum {
    TID = 7,
    SP = 0x10000000,
    FAR = 100 << 10,
};

static struct hold_slots hold_slots;
static struct process process;

/* Of a walk that began at SP. */
static bool learn(struct walk walk)
{
    struct sample sample = { .tid = TID,
                             .stack_bytes = FAR,
                             .far_bytes = walk.stack.far_size,
                             .user.value[REGISTER_SP] = SP };
    walk.sample = &sample;
    walk.process = &process;
    return stack_bounds_learn(&hold_slots, &walk);
}

static void begin_job(uint32_t deep_bytes)
{
    hold_slots.deep_bytes = deep_bytes;
    hold_slots.stack_tops[TID] = 0;
    process.has_deep_stacks = false;
}

static size_t read_in_a_hold(void)
{
    return hold_slots_missing_stack(&hold_slots, TID, SP, SAMPLE_STACK_BYTES).bytes;
}

TEST(a_deep_stack_starts_the_holders_once_and_is_then_read_to_its_top)
{
    begin_job(0);
    struct walk cut = { .stack = { .start = SP, .missed = SP + FAR } };
    EXPECT(learn(cut));
    EXPECT(!learn(cut));
    EXPECT(read_in_a_hold() > 2 * FAR);
    learn((struct walk){ .whole = true, .registers.value[REGISTER_SP] = SP + FAR });
    EXPECT_INT(read_in_a_hold(), FAR + 64 - SAMPLE_STACK_BYTES);
}

TEST(a_huge_frame_is_left_out_once_it_has_stayed_and_until_a_walk_needs_it)
{
    begin_job(HOLD_SLOTS_FIRST_DEEP_BYTES);
    struct walked_frame frames[] = { { .sp = SP }, { .sp = SP + 100 }, { .sp = SP + FAR } };
    struct walk whole = { .whole = true, .registers.value[REGISTER_SP] = SP + FAR };
    whole.frames.items = frames;
    whole.frames.count = COUNT_OF(frames);
    learn(whole);
    EXPECT_INT(read_in_a_hold(), FAR + 64 - SAMPLE_STACK_BYTES);
    for (int i = 0; i < 9; i++)
        learn(whole);
    EXPECT(read_in_a_hold() > 64 && read_in_a_hold() < 4096);
    learn((struct walk){ .stack = { .start = SP, .missed = SP + FAR / 2, .far_size = 64 } });
    for (int i = 0; i < 9; i++)
        learn(whole);
    EXPECT_INT(read_in_a_hold(), FAR + 64 - SAMPLE_STACK_BYTES);
}

TEST(running_out_of_a_runtimes_own_copy_asks_for_no_deeper_reads)
{
    begin_job(0);
    EXPECT(!learn((struct walk){ .stack = { .start = SP + FAR, .missed = SP + 2 * FAR } }));
    EXPECT_INT(read_in_a_hold(), 0);
}

TEST(stacks_in_a_heap_are_read_deeply_only_once_their_own_process_needs_it)
{
    begin_job(HOLD_SLOTS_FIRST_DEEP_BYTES);
    struct walk lower = { .whole = true,
                          .stacks_in_heap = true,
                          .registers.value[REGISTER_SP] = SP - FAR };
    learn(lower);
    EXPECT_INT(read_in_a_hold(), 0);
    learn((struct walk){ .stacks_in_heap = true, .stack = { .start = SP, .missed = SP + FAR } });
    learn(lower);
    EXPECT(read_in_a_hold() > FAR);
}
