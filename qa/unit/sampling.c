#include "base/clock.h"
#include "perf/holder.h"
#include "support/unit.h"

TEST(a_list_of_cpus_has_ranges_and_single_numbers)
{
    EXPECT(cpus_text_has("0-3,8,10-127", 3) && cpus_text_has("0-3,8,10-127", 8));
    EXPECT(cpus_text_has("0-3,8,10-127", 127) && !cpus_text_has("0-3,8,10-127", 9));
    EXPECT(!cpus_text_has("", 0) && !cpus_text_has("(null)", 0));
}

TEST(rings_of_128_cpus_fit_the_default_allowance_at_the_default_rate)
{
    EXPECT_INT(events_ring_bytes(NS_PER_SECOND / 99, 128), 512 << 10);
    EXPECT_INT(events_ring_bytes(NS_PER_SECOND / 999, 128), 1 << 20);
    EXPECT_INT(events_ring_bytes(NS_PER_SECOND / 999, 2), 4 << 20);
}

TEST(nothing_is_held_on_an_isolated_cpu)
{
    struct ring ring = { .cpu = { 0, .isolated = true } };
    struct hold_slots *hold_slots;
    EXPECT_OK(hold_slots_new(1, &(int){ -1 }, &hold_slots));
    struct holders *holders = holders_start(
        &(struct events){
            .plan = &(struct event_plan){ .bursty = false }, .rings = &ring, .ring_count = 1 },
        hold_slots, NULL, NULL, -1);
    struct holder_counts counts = holders_count(holders);
    EXPECT(counts.isolated == 1 && !counts.realtime && !counts.ordinary);
    EXPECT(holders_pin_partner(holders, 0, getpid()) < 0);
    holders_free(holders);
}

enum {
    IN = 0,
    BLOCKS = PERF_RECORD_MISC_SWITCH_OUT,
    PREEMPTED = PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT,
};

struct switched {
    uint32_t tid;
    uint16_t how;
    uint64_t at_us;
};

/* Thread 7 is sampled at 0, and read from 500 to 600 us. */
static bool exact_after(struct switched first, struct switched second)
{
    struct sample sample = { .tid = 7 };
    struct hold hold = { .begin_ns = 500 * NS_PER_US,
                         .end_ns = 600 * NS_PER_US,
                         .realtime = true,
                         .waited = true,

                         .sample = &sample };
    const struct switched both[] = { first, second };
    for (size_t i = 0; i < 2; i++)
        hold_note_switch(
            &hold, &(struct ring_record){ .header.misc = both[i].how,
                                          .by = { 7, both[i].tid, both[i].at_us * NS_PER_US } });
    return hold_was_exact(&hold);
}

TEST(a_hold_is_exact_only_if_the_thread_left_at_once_and_stayed_away)
{
    const struct switched at_once = { 7, PREEMPTED, 10 }, afterwards = { 7, IN, 601 };
    EXPECT(exact_after(at_once, afterwards));
    EXPECT(exact_after(at_once, (struct switched){ 8, IN, 550 }));
    EXPECT(!exact_after(at_once, (struct switched){ 7, IN, 599 }));
    EXPECT(!exact_after((struct switched){ 7, PREEMPTED, 400 }, afterwards));
    EXPECT(!exact_after((struct switched){ 7, BLOCKS, 10 }, afterwards));
    EXPECT(!exact_after((struct switched){ 8, PREEMPTED, 10 }, afterwards));
}

TEST(a_sample_is_read_wherever_it_wraps_around_its_ring)
{
    uint64_t record[] = { /* header, event, pid and tid, time, period; then a chain of 2 */
                          PERF_RECORD_SAMPLE | (uint64_t)PERF_RECORD_MISC_KERNEL << 32 |
                              (13 + REGISTER_COUNT) * 8ULL << 48,
                          1, 5 | 6ULL << 32, 77, 900, 2, PERF_CONTEXT_KERNEL, 0xffffffff81000000,
                          /* registers; then room for 16 bytes of stack, of which 8 are filled */
                          PERF_SAMPLE_REGS_ABI_64, [9 + BY_ARCHITECTURE(7, 31)] = 0x7000,
                          [9 + REGISTER_COUNT] = 16, 0xabc, 0xdef, 8
    };
    uint64_t data[64], copy[128];
    struct ring ring = { .data = (void *)data, .size = sizeof(data) };
    for (size_t start = 0; start < COUNT_OF(data); start++) {
        for (size_t i = 0; i < COUNT_OF(record); i++)
            data[(start + i) % COUNT_OF(data)] = record[i];
        struct ring_record found;
        struct ring_sample taken;
        EXPECT(!ring_peek(&ring, start * 8, start * 8 + sizeof(record) - 8, &found));
        EXPECT(ring_peek(&ring, start * 8, start * 8 + sizeof(record), &found));
        EXPECT(ring_read_sample(&ring, &found,
                                PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
                                    PERF_SAMPLE_STACK_USER,
                                &taken));
        ring_copy_sample(&ring, &taken, copy);
        const struct sample *sample = (void *)copy;
        EXPECT(sample->tid == 6 && sample->time_ns == 77 && sample->flags == SAMPLE_IN_KERNEL);
        EXPECT_INT(sample->weight, 900);
        EXPECT(sample->kernel_depth == 1 && sample->user.value[REGISTER_SP] == 0x7000);
        EXPECT(sample->stack_bytes == 8 &&
               memcmp(sample_stack(sample), &record[10 + REGISTER_COUNT], 8) == 0);
    }
}

TEST(other_records_are_passed_over_to_find_a_sample)
{
    uint64_t size = 32ULL << 48;
    uint64_t records[3][4] = { { PERF_RECORD_SWITCH | size, 0, 10 },
                               { PERF_RECORD_SAMPLE | size, 0, 0, 11 },
                               { PERF_RECORD_SWITCH | size, 0, 12 } };
    uint64_t data[16];
    struct ring ring = { .data = (void *)data, .size = sizeof(data) };
    for (uint64_t start = 0; start < sizeof(data); start += 8) {
        for (size_t i = 0; i < sizeof(records) / 8; i++)
            data[(start / 8 + i) % COUNT_OF(data)] = records[i / 4][i % 4];
        struct ring_record found;
        EXPECT(ring_peek_sample(&ring, start, start + 96, &found));
        EXPECT(found.position == start + 32 && found.by.time_ns == 11);
        EXPECT(!ring_peek_sample(&ring, start, start + 56, &found));
        EXPECT(!ring_peek_sample(&ring, start + 64, start + 96, &found));
    }
}
