#include "kinds/allocations/burst_clock.h"
#include "kinds/allocations/fault_pace.h"
#include "memory/go_records.h"
#include "memory/residency.h"
#include "support/unit.h"

#include "base/clock.h"

#include <fcntl.h>
#include <math.h>
#include <sys/mman.h>

#define EXPECT_NEAR(actual, expected, part)                                                        \
    (fabs((actual) - (expected)) <= (expected) * (part)                                            \
         ? (void)0                                                                                 \
         : unit_fail(__FILE__, __LINE__, "%s is %g, not %g", #actual, (double)(actual),            \
                     (double)(expected)))

enum {
    LEAK = 1,
    TEMPORARY,
    STACKS = 400,
    PAGE = 4096,
    BYTES = 256,
    BURST_CALLS = 150,
    TIMES = 300,
    CALLS = 100 * BURST_CALLS * TIMES,
};

static unsigned short seed[3];

struct blame {
    double bytes[STACKS], all;
};

static void add_blame(void *context, struct holding holding)
{
    struct blame *blame = context;
    blame->bytes[holding.stack] += holding.bytes;
    blame->all += holding.bytes;
}

static struct blame settle(struct heap_account *account, double growth)
{
    struct blame blame = { 0 };
    heap_account_settle(account, growth, true, add_blame, &blame);
    heap_account_release(account);
    return blame;
}

static struct survivor of(uint32_t stack, uint64_t address, uint64_t bytes, double times)
{
    return (struct survivor){ address, bytes, times, stack, .group = stack };
}

struct program {
    size_t lifetime; /* of a temporary, in calls */
    uint32_t temporary_stacks;
    bool leaks;       /* one call in 20 */
    bool looks_alike; /* all blocks have the same contents */
};

static uint32_t contents[CALLS / 10];

static uint32_t read_contents(void *context, uint64_t address, uint64_t bytes)
{
    (void)context;
    return contents[address / bytes];
}

/* The allocator reuses what was freed last, so the leak ends up at the temporaries' addresses. */
static struct blame watch_in_bursts(struct program program, double growth)
{
    struct heap_account account = { PAGE, .watch = 1 };
    AUTO(free) uint64_t *queue = xcalloc(program.lifetime, sizeof(*queue));
    uint64_t top = 1 << 20, burst = 0;
    for (uint64_t call = 0; call < CALLS; call++) {
        uint64_t *slot = &queue[call % program.lifetime], place = call - burst;
        bool is_leak = program.leaks && call % 20 == 0;
        uint64_t address = *slot ?: (top += BYTES);
        if (*slot && place < BURST_CALLS)
            heap_account_free(&account, *slot, TIMES * 1.5, place < BURST_CALLS / 3);
        *slot = is_leak ? 0 : address;
        uint32_t stack = is_leak ? LEAK : TEMPORARY + call * 7 % program.temporary_stacks;
        struct survivor block =
            of(stack, address, BYTES, place < BURST_CALLS * 2 / 3 ? TIMES * 1.5 : 0);
        block.fingerprint = contents[address / BYTES] = program.looks_alike ? 1 : stack;
        if (place < BURST_CALLS)
            heap_account_allocate(&account, block);
        if (place == BURST_CALLS) {
            account.watch++;
            burst += (uint64_t)(BURST_CALLS * TIMES * (0.25 + 1.5 * erand48(seed)));
        }
    }
    account.watch++;
    heap_account_compare(&account, SIZE_MAX, read_contents, NULL);
    return settle(&account, growth);
}

static const double leaked = (double)CALLS / 20 * BYTES;

TEST(bursts_blame_a_leak_and_not_temporaries_of_its_size_however_long_they_live)
{
    const size_t lifetimes[] = { 1, 37, 1001, 100003 };
    for (size_t i = 0; i < COUNT_OF(lifetimes); i++) {
        for (uint32_t stacks = 1; stacks <= 299; stacks *= 299) {
            snprintf(unit_context, sizeof(unit_context), "%zu calls, %u stacks", lifetimes[i],
                     stacks);
            struct blame blame =
                watch_in_bursts((struct program){ lifetimes[i], stacks, .leaks = true }, leaked);
            EXPECT_NEAR(blame.bytes[LEAK], leaked, 0.25);
        }
    }
}

TEST(a_block_that_each_burst_itself_causes_stands_for_no_others)
{
    struct heap_account account = { PAGE, .watch = 1 };
    for (uint64_t burst = 0; burst < 20; burst++, account.watch++)
        heap_account_allocate(&account, of(TEMPORARY, (1 << 20) + burst * BYTES, BYTES, TIMES));
    EXPECT(settle(&account, leaked).all <= 20 * BYTES);
}

/* In each burst, a block grows by ten steps. */
static struct blame watch_resizing(bool frees, double growth)
{
    struct heap_account account = { PAGE, .watch = 1 };
    for (uint64_t burst = 0; burst < 20; burst++, account.watch++) {
        for (uint64_t step = 0; step <= 10; step++) {
            heap_account_begin_resize(&account, 7, (step + 1) << 20, TIMES);
            heap_account_end_resize(&account, 7,
                                    of(LEAK, (step + 2) << 20, (step + 5) * BYTES, TIMES));
        }
        if (frees)
            heap_account_free(&account, 12 << 20, TIMES, false);
    }
    return settle(&account, growth);
}

TEST(blocks_that_keep_growing_are_blamed_if_that_fits_the_growth)
{
    const double gained = 20.0 * 10 * BYTES * TIMES;
    EXPECT_NEAR(watch_resizing(false, gained).bytes[LEAK], gained, 0.01);
    EXPECT(watch_resizing(false, gained / 10).all < gained / 100);
    EXPECT(watch_resizing(true, gained).all == 0);
}

TEST(bursts_blame_nobody_where_the_leak_cannot_be_told_from_the_temporaries)
{
    struct blame blame = watch_in_bursts((struct program){ 301, 299, true, true }, leaked);
    EXPECT(blame.all == 0);
}

TEST(bursts_blame_nobody_for_growth_that_has_another_cause)
{
    EXPECT(watch_in_bursts((struct program){ 1001, .temporary_stacks = 1 }, 1e9).all == 0);
    EXPECT(watch_in_bursts((struct program){ 1, .temporary_stacks = 1 }, 1e9).all == 0);
}

TEST(blocks_that_were_watched_throughout_count_whatever_the_growth)
{
    struct heap_account account = { PAGE, .watch = 1 };
    heap_account_allocate(&account, of(TEMPORARY, 0x10000, 100, 1));
    heap_account_free(&account, 0x10000, 1, false);
    heap_account_allocate(&account, of(LEAK, 0x10000, 70, 1));
    heap_account_free(&account, 0x20000, 1, false);
    struct blame blame = settle(&account, 0);
    EXPECT(blame.bytes[LEAK] == 70 && blame.all == 70);
}

static bool all_is_held(void *context, uint64_t address, struct extent *out)
{
    (void)context, (void)address;
    memset(out, 0xff, sizeof(*out));
    out->held[0] = ~1ULL; /* so it is no huge page */
    return true;
}

static bool has_ended(void *context, uint64_t address, struct extent *out)
{
    (void)context, (void)address, (void)out;
    return false;
}

TEST(a_temporary_is_not_blamed_for_pages_that_it_touched_before_a_leak_got_them)
{
    struct heap_account account = { PAGE, .watch = 1 };
    const uint32_t mapper = 3;
    for (uint64_t page = 1; page <= 100; page++) {
        heap_account_touch(&account, 1, of(TEMPORARY, page * PAGE, 0, 1));
        heap_account_touch(&account, 1, of(mapper, (page + 1024) * PAGE + 8, 0, 1));
        heap_account_allocate(&account, of(LEAK, page * PAGE, PAGE, 1));
    }
    EXPECT(heap_account_check(&account, all_is_held, NULL));
    EXPECT(!heap_account_check(&account, has_ended, NULL));
    struct blame blame = settle(&account, 200 * PAGE);
    EXPECT(blame.bytes[LEAK] == 100 * PAGE && blame.bytes[mapper] == 100 * PAGE);
    EXPECT(blame.bytes[TEMPORARY] == 0);
}

static bool none_is_held(void *context, uint64_t address, struct extent *out)
{
    *out = (struct extent){ 0 };
    return true;
}

TEST(a_page_counts_though_it_was_looked_for_before_its_fault_had_ended)
{
    struct heap_account account = { PAGE, .watch = 1 };
    heap_account_touch(&account, 1, of(TEMPORARY, PAGE, 0, 1));
    heap_account_touch(&account, 1, of(LEAK, 2 * PAGE, 0, 1));
    heap_account_touch(&account, 2, of(LEAK, 3 * PAGE, 0, 1));
    for (int check = 0; check < 20; check++)
        EXPECT(heap_account_check(&account, none_is_held, NULL));
    EXPECT(heap_account_check(&account, all_is_held, NULL));
    struct blame blame = settle(&account, 3 * PAGE);
    EXPECT(blame.bytes[LEAK] == 2 * PAGE && blame.bytes[TEMPORARY] == 0);
}

TEST(a_page_that_never_comes_is_not_awaited_for_ever)
{
    struct heap_account account = { PAGE, .watch = 1 };
    heap_account_touch(&account, 1, of(TEMPORARY, PAGE, 0, 1));
    for (int check = 0; check < 1000; check++)
        EXPECT(heap_account_check(&account, none_is_held, NULL));
    EXPECT(!account.pages.all.count && !account.latest_faults.count);
    heap_account_release(&account);
}

static uint64_t read_marks(void *context, uint64_t address)
{
    (void)context;
    return address == PAGE ? 0x01020309 : 0x01070809;
}

TEST(a_page_that_is_overwritten_is_not_blamed_on_its_first_touch)
{
    struct heap_account account = { PAGE, .watch = 1 };
    for (uint32_t stack = LEAK; stack <= TEMPORARY; stack++) {
        struct survivor page = of(stack, (uint64_t)stack * PAGE, 0, 1);
        page.marks = 0x01020304;
        heap_account_touch(&account, 1, page);
    }
    heap_account_compare_pages(&account, SIZE_MAX, read_marks, NULL);
    EXPECT(heap_account_check(&account, all_is_held, NULL));
    struct blame blame = settle(&account, 2 * PAGE);
    EXPECT(blame.bytes[LEAK] == PAGE && blame.all == PAGE);
}

TEST(a_page_keeps_its_owner_when_it_faults_again_after_a_fork)
{
    struct heap_account account = { PAGE, .watch = 1 };
    heap_account_touch(&account, 1, of(LEAK, PAGE, 0, 1));
    account.forks++;
    heap_account_touch(&account, 1, of(TEMPORARY, PAGE, 0, 1));
    EXPECT(heap_account_check(&account, all_is_held, NULL));
    EXPECT(settle(&account, PAGE).bytes[LEAK] == PAGE);
}

/* Each new mapping of the leak takes the place where 19 temporary ones have been. */
TEST(sampled_faults_do_not_blame_mappings_that_have_been_replaced)
{
    for (uint64_t period = 3; period < 1000; period = period * 3 + 2) {
        snprintf(unit_context, sizeof(unit_context), "period %d", (int)period);
        struct heap_account account = { PAGE, .watch = 1 };
        const uint64_t mappings = 200, pages = 257;
        for (uint64_t fault = 0; fault < mappings * 20 * pages; fault += period)
            heap_account_touch(&account, 1,
                               of(fault / pages % 20 == 19 ? LEAK : TEMPORARY,
                                  (fault / pages / 20 * pages + fault % pages) * PAGE, 0,
                                  (double)period));
        EXPECT(heap_account_check(&account, all_is_held, NULL));
        struct blame blame = settle(&account, (double)(mappings * pages * PAGE));
        EXPECT_NEAR(blame.bytes[LEAK], (double)(mappings * pages * PAGE), 0.15);
        EXPECT(blame.bytes[TEMPORARY] == 0);
    }
}

TEST(only_pages_that_are_new_written_and_still_there_are_held)
{
    size_t page = getpagesize();
    char *start = mmap(NULL, 4 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(start, 4 * page, MADV_NOHUGEPAGE);
    struct residency residency = { .pagemap = open("/proc/self/pagemap", O_RDONLY), .status = -1 };
    start[0] = 1;
    /* This process's own list would have a sanitizer's terabytes. */
    AUTO(free)
    char *maps = xasprintf("%lx-%lx rw-p\n", (uintptr_t)start, (uintptr_t)start + 4 * page);
    AUTO(unit_file_close) struct unit_file file = unit_file_of(maps, strlen(maps));
    residency_start(&residency, open(file.path, O_RDONLY));
    start[page] = start[2 * page] = 1;
    madvise(start + 2 * page, page, MADV_DONTNEED);
    EXPECT(((volatile char *)start)[3 * page] == 0);
    struct heap_account account = { page, .watch = 1 };
    for (uint32_t i = 0; i < 4; i++)
        heap_account_touch(&account, 1, of(i + 1, (uintptr_t)start + i * page, 0, 1));
    EXPECT(heap_account_check(&account, residency_read_extent, &residency));
    struct blame blame = settle(&account, 1e9);
    EXPECT(blame.bytes[2] == (double)page && blame.all == (double)page);
    residency_release(&residency);
    munmap(start, 4 * page);
}

TEST(a_microsecond_between_probes_of_ten_is_timed_despite_disturbances)
{
    struct burst_clock clock = { .from_ns = 1000, .disturbance_ns = 10000 };
    struct moment at = { 7, 7, 500000 };
    burst_clock_disturb(&clock, at, false, true);
    for (int call = 0; call < 100; call++) {
        at.time_ns += 10000 + 1000 + nrand48(seed) % 401 - 200;
        if (call % 30 == 15) {
            burst_clock_disturb(&clock, at, true, false);
            at.time_ns += 900000;
            burst_clock_disturb(&clock, at, false, true);
            at.time_ns += 25000;
        }
        burst_clock_stop(&clock, at);
        at.time_ns += 3000 + nrand48(seed) % 9000;
        burst_clock_resume(&clock, at, 10000);
    }
    burst_clock_disturb(&clock, (struct moment){ 7, 8, 2000000 }, true, true);
    burst_clock_end(&clock, at.time_ns + 5000);
    const struct timed_thread *calling = map_pointer(&clock.threads, 7),
                              *computing = map_pointer(&clock.threads, 8);
    EXPECT_NEAR(calling->unslowed_ns, 100 * 1000.0, 0.05);
    EXPECT_NEAR(computing->unslowed_ns, (double)at.time_ns, 0.05);
    burst_clock_release(&clock);
}

TEST(faults_are_sampled_within_the_budget_and_all_taken_again_once_they_are_few)
{
    struct fault_pace pace = { overhead_of(0.05), .period = 1 };
    uint64_t now = 0, cost_ns = 0;
    for (; now < 10 * NS_PER_SECOND; now += pace.period * 2000, cost_ns += OVERHEAD_STACK_NS) {
        fault_pace_spend(&pace, now, pace.period, OVERHEAD_STACK_NS);
        fault_pace_keep(&pace, now, OVERHEAD_STACK_NS);
    }
    EXPECT_NEAR((double)cost_ns / (double)now, 0.04, 0.25);
    fault_pace_keep(&pace, now + NS_PER_SECOND, OVERHEAD_STACK_NS);
    fault_pace_keep(&pace, now + 2 * NS_PER_SECOND, OVERHEAD_STACK_NS);
    EXPECT_INT(pace.period, 1);
}

TEST(go_holds_what_the_job_allocated_and_a_whole_collection_has_left)
{
    /* Allocated, published and freed: at the start and now; then published by the last collection.
     */
    const struct {
        struct go_counts at_start, now;
        uint64_t last_published, held;
    } cases[] = {
        { { 10, 10, 0 }, { 60, 50, 0 }, 5, 40 },      { { 30, 10, 0 }, { 60, 50, 0 }, 5, 20 },
        { { 10, 10, 10 }, { 900, 800, 780 }, 90, 0 }, { { 0, 0, 0 }, { 900, 800, 700 }, 30, 100 },
        { { 50, 50, 0 }, { 60, 60, 40 }, 0, 0 },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        EXPECT_INT(go_bucket_held(&(struct go_bucket){
                       .at_start = cases[i].at_start, cases[i].now, cases[i].last_published }),
                   cases[i].held);
}
