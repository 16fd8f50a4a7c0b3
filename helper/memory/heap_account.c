#include "memory/heap_account.h"

#include <math.h>
#include <string.h>

/* An estimate of blocks is raised by at most this to match the growth, which has the allocator's
 * own overhead too. */
#define MOST_RAISING 2.0
/* The time between a flood's calls, and so their number, is known only within this factor. */
#define RATE_DOUBT 10.0
/* Sampled pages that claim more than this times the growth have been taken over by others. */
#define MOST_CLAIM 1.5
#define LEAST_KEPT_PART 0.5
/* Of the blocks that outlive bursts: by how many more may be believed than the frees leave. */
#define BALANCE_SLACK 0.2
/* Of the growth: what other blocks may explain if resized ones are to be believed. */
#define MOST_BESIDE_RESIZED 0.25

enum {
    LARGE_BYTES = 64 << 10, /* from which a block may be a mapping of its own */
    NEAR_PAGES = 16,
    SPREAD_PAGES = 4,    /* a survivor that stands for this much is far from the last burst's */
    FEWEST_BELIEVED = 8, /* survivors of a stack, in a process whose blocks are often freed late */
    OFTEN_ONE_IN = 10,   /* of survivors */
    HUGE_PAGE_PERIOD = 32, /* up to which a lone sample in a full extent shows a huge page */
    CLAIM_SLACK_SAMPLES = 4,
    AWAITED_CHECKS = 200,   /* at least ten seconds */
    MARK_STRIDE_WORDS = 17, /* a prime, so that the words are different fields of objects */
    OVERWRITTEN_ONE_IN = 4, /* of a stack's pages, from which it is taken to have lent them */
};

static uint64_t page_of(const struct heap_account *account, uint64_t address)
{
    return address & ~(account->page_bytes - 1);
}

static void mark_toucher(struct heap_account *account, const struct survivor *page)
{
    if (page)
        survivors_group(&account->pages, page)->is_allocators = true;
}

void heap_account_allocate(struct heap_account *account, struct survivor block)
{
    block.watch = account->watch;
    block.is_resident = true;
    account->latest_times = block.times ?: account->latest_times;
    survivors_add(&account->blocks, block, account->latest_times);
    account->outliving += block.times > 1 ? block.times : 0;
    /* A large one may lie where some other mapping has been. */
    if (block.bytes >= LARGE_BYTES)
        account->latest_large[account->large_count++ % LATEST_LARGE_BLOCKS] = block.address;
    else
        mark_toucher(account, survivors_find(&account->pages, page_of(account, block.address)));
}

/* NULL unless it came in this stretch of watching. */
static const struct survivor *watched_block(const struct heap_account *account, uint64_t address)
{
    const struct survivor *block = survivors_find(&account->blocks, address);
    return block && block->watch == account->watch ? block : NULL;
}

static void release_block(struct heap_account *account, uint64_t address, double times,
                          bool may_be_late)
{
    const struct survivor *block = watched_block(account, address);
    if (block)
        account->outliving -= block->times > 1 ? block->times : 0;
    else if (times > 1 && may_be_late)
        account->freed_late += times;
    survivors_remove(&account->blocks, address, account->watch, times);
}

void heap_account_free(struct heap_account *account, uint64_t address, double times, bool is_early)
{
    const struct survivor *block = watched_block(account, address);
    if (block)
        resizes_free(&account->resizes, block);
    release_block(account, address, times, !is_early);
}

void heap_account_begin_resize(struct heap_account *account, pid_t tid, uint64_t address,
                               double times)
{
    resizes_begin(&account->resizes, tid, watched_block(account, address));
    release_block(account, address, times, true);
}

void heap_account_end_resize(struct heap_account *account, pid_t tid, struct survivor block)
{
    resizes_end(&account->resizes, tid, &block);
    heap_account_allocate(account, block);
}

static bool frees_late(const struct heap_account *account)
{
    return account->freed_late * OFTEN_ONE_IN > account->outliving;
}

void heap_account_compare(struct heap_account *account, size_t count, fingerprint_reader *read,
                          void *context)
{
    size_t all = account->blocks.all.count;
    for (size_t i = 0; i < count && i < all && frees_late(account); i++) {
        struct survivor *block = &account->blocks.all.items[account->next_compared++ % all];
        if (!block->fingerprint || !block->is_resident || block->times == 0)
            continue;
        uint32_t now = read(context, block->address, block->bytes);
        if (!now)
            return;
        block->is_resident = now == block->fingerprint;
    }
}

/* A thread that faults again has ended its earlier fault. */
static void note_fault(struct heap_account *account, pid_t tid, uint64_t page_address)
{
    uint64_t latest = map_number(&account->latest_faults, tid);
    struct survivor *earlier = latest ? survivors_find(&account->pages, latest - 1) : NULL;
    if (earlier)
        earlier->checks_left = 0;
    map_set_number(&account->latest_faults, tid, page_address + 1);
}

static void forget_ended_faults(struct heap_account *account)
{
    struct map awaited = { 0 };
    MAP_EACH (entry, &account->latest_faults) {
        const struct survivor *page = survivors_find(&account->pages, entry->value.number - 1);
        if (page && page->checks_left)
            map_set_number(&awaited, entry->key, entry->value.number);
    }
    map_release(&account->latest_faults);
    account->latest_faults = awaited;
}

void heap_account_touch(struct heap_account *account, pid_t tid, struct survivor page)
{
    uint64_t address = page.address;
    page.address = page_of(account, address);
    page.bytes = account->page_bytes;
    page.watch = page.is_resident = false;
    page.forks = account->forks;
    page.checks_left = AWAITED_CHECKS;
    note_fault(account, tid, page.address);
    /* After a fork, each page faults once more, for whoever writes to it next. */
    struct survivor *known = survivors_find(&account->pages, page.address);
    if (known && known->forks != page.forks) {
        known->forks = page.forks;
        return;
    }
    account->has_sampled_pages |= page.times > 1;
    survivors_add(&account->pages, page, page.times);
    for (size_t i = 0; i < LATEST_LARGE_BLOCKS; i++) {
        const struct survivor *block = survivors_find(&account->blocks, account->latest_large[i]);
        if (block && block->watch == account->watch && address - block->address < block->bytes)
            mark_toucher(account, survivors_find(&account->pages, page.address));
    }
}

uint64_t heap_account_marks(const uint64_t words[MARKED_WORDS])
{
    uint64_t marks = 0;
    for (size_t i = 0; i < sizeof(marks); i++) {
        uint64_t word = words[MARKED_WORDS - 1 - i * MARK_STRIDE_WORDS];
        marks = marks << 8 | (word ? word * 0x9e3779b97f4a7c15ULL >> 56 ?: 1 : 0);
    }
    return marks;
}

/* An object that lives on changes in a few words, such as its reference count. */
static bool is_overwritten(uint64_t before, uint64_t now)
{
    int balance = 0;
    for (; before; before >>= 8, now >>= 8)
        if (before & 0xff)
            balance += (before ^ now) & 0xff ? 1 : -1;
    return balance > 0;
}

void heap_account_compare_pages(struct heap_account *account, size_t count, marks_reader *read,
                                void *context)
{
    size_t all = account->pages.all.count;
    for (size_t i = 0; i < count && i < all; i++) {
        struct survivor *page = &account->pages.all.items[account->next_compared_page++ % all];
        uint64_t now = page->marks && !page->is_overwritten ? read(context, page->address) : 0;
        page->is_overwritten |= now && is_overwritten(page->marks, now);
    }
}

struct read_extent {
    struct extent bits;
    size_t samples;
};

static void extents_release(struct map *extents)
{
    MAP_EACH (entry, extents)
        free(entry->value.pointer);
    map_release(extents);
}
DEFINE_AUTO_VALUE(extents_release, struct map)

static bool has_bit(const uint64_t *bits, uint64_t page_number)
{
    return bits[page_number % EXTENT_PAGES / 64] >> page_number % 64 & 1;
}

static bool is_huge_page(const struct read_extent *extent, const struct survivor *page)
{
    uint64_t all = UINT64_MAX;
    for (size_t i = 0; i < COUNT_OF(extent->bits.held); i++)
        all &= extent->bits.held[i];
    return all == UINT64_MAX && extent->samples == 1 && page->times <= HUGE_PAGE_PERIOD;
}

bool heap_account_check(struct heap_account *account, extent_reader *read, void *context)
{
    AUTO(extents_release) struct map extents = { 0 };
    uint64_t extent_bytes = account->page_bytes * EXTENT_PAGES;
    ARRAY_EACH (page, &account->pages.all) {
        uint64_t number = page->address / extent_bytes;
        struct read_extent *extent = map_pointer(&extents, number);
        if (!extent) {
            map_set_pointer(&extents, number, extent = xcalloc(1, sizeof(*extent)));
            if (!read(context, number * extent_bytes, &extent->bits))
                return false;
        }
        extent->samples += has_bit(extent->bits.held, page->address / account->page_bytes);
    }
    for (size_t i = account->pages.all.count; i--;) {
        struct survivor *page = &account->pages.all.items[i];
        const struct read_extent *extent = map_pointer(&extents, page->address / extent_bytes);
        uint64_t number = page->address / account->page_bytes;
        if (!extent)
            continue;
        /* After a fork it is shared for a while, and no less held. */
        page->is_resident |= has_bit(extent->bits.own, number);
        page->bytes = is_huge_page(extent, page) ? extent_bytes : account->page_bytes;
        if (has_bit(extent->bits.held, number))
            page->checks_left = 0;
        else if (page->checks_left)
            page->checks_left--;
        else
            survivors_remove(&account->pages, page->address, 0, 1);
    }
    forget_ended_faults(account);
    return true;
}

static double bytes_of(const struct survivor *survivor)
{
    return survivor->times * (double)survivor->bytes;
}

static double belief_in(const struct heap_account *account, const struct survivor *block)
{
    if (block->watch == account->watch)
        return 1;
    return block->is_resident ? survivors_group(&account->blocks, block)->believed : 0;
}

/* A burst can itself make a program allocate, as for a log of slow requests. Such blocks stand for
 * no others, and so those of different bursts lie side by side. */
static void find_crowded(struct heap_account *account)
{
    struct survivors *blocks = &account->blocks;
    AUTO(map_release) struct map first_watch = { 0 };
    survivors_sum(blocks, account->watch);
    ARRAY_EACH (block, &blocks->all) {
        if (!block->is_resident || block->times <= 1 ||
            bytes_of(block) < (double)(SPREAD_PAGES * account->page_bytes))
            continue;
        uint64_t key =
            hash_combine(hash_combine(0, block->group), page_of(account, block->address));
        uint64_t first = map_number(&first_watch, key) ?: block->watch;
        map_set_number(&first_watch, key, first);
        survivors_group(blocks, block)->crowded += first != block->watch;
    }
    ARRAY_EACH (block, &blocks->all) {
        const struct survivor_group *group = survivors_group(blocks, block);
        if (2 * group->crowded > group->count)
            block->times = fmin(block->times, 1);
    }
}

/* A stack with few survivors has had little chance to be seen freeing one. */
static void judge_blocks(struct heap_account *account, struct heap_totals *totals)
{
    struct survivors *blocks = &account->blocks;
    find_crowded(account);
    survivors_sum(blocks, account->watch);
    MAP_EACH (entry, &blocks->groups) {
        struct survivor_group *group = entry->value.pointer;
        if (frees_late(account) && group->count < FEWEST_BELIEVED)
            group->believed = 0;
        totals->estimated += group->bytes * group->believed;
    }
    ARRAY_EACH (block, &blocks->all)
        totals->exact += block->watch == account->watch ? bytes_of(block) : 0;
}

static void mark_touchers_of(struct heap_account *account, const struct survivor *block)
{
    bool is_large = block->bytes >= LARGE_BYTES;
    if (is_large && block->times * belief_in(account, block) == 0)
        return;
    uint64_t near = !is_large && account->has_sampled_pages ? NEAR_PAGES * account->page_bytes : 0;
    uint64_t first = page_of(account, block->address) - near;
    uint64_t span = block->address + block->bytes + near - first;
    if (span / account->page_bytes < account->pages.all.count) {
        for (uint64_t offset = 0; offset < span; offset += account->page_bytes)
            mark_toucher(account, survivors_find(&account->pages, first + offset));
        return;
    }
    ARRAY_EACH (page, &account->pages.all)
        if (page->address - first < span)
            mark_toucher(account, page);
}

/* With sampling, a page may have been given back and touched again by another stack, all unseen. A
 * stack that this happens to has been seen to give most of its pages back, or claims too many. */
static void judge_pages(struct heap_account *account, double growth, struct heap_totals *totals)
{
    ARRAY_EACH (block, &account->blocks.all)
        mark_touchers_of(account, block);
    survivors_sum(&account->pages, 0);
    double slack = 0;
    MAP_EACH (entry, &account->pages.groups) {
        struct survivor_group *group = entry->value.pointer;
        double own_slack = CLAIM_SLACK_SAMPLES * group->bytes / fmax((double)group->count, 1);
        bool is_temporary = group->bytes < group->entered_bytes * LEAST_KEPT_PART ||
                            group->bytes > growth * MOST_CLAIM + own_slack;
        bool is_lent = group->overwritten * OVERWRITTEN_ONE_IN > group->marked;
        totals->has_reused |= is_lent && !group->is_allocators;
        if (is_lent || group->is_allocators || (account->has_sampled_pages && is_temporary))
            group->believed = 0;
        totals->first_touch += group->bytes * group->believed;
        slack = fmax(slack, own_slack * group->believed);
    }
    if (!account->has_sampled_pages || totals->first_touch <= growth)
        return;
    double scale =
        totals->first_touch > growth * MOST_CLAIM + slack ? 0 : growth / totals->first_touch;
    MAP_EACH (entry, &account->pages.groups)
        ((struct survivor_group *)entry->value.pointer)->believed *= scale;
    totals->first_touch *= scale;
}

/* Whether far more blocks have passed the tests than can be held, so that it is not known which. */
static bool believes_too_many(const struct heap_account *account, double bytes, double room)
{
    double believed = 0, left = fmax(account->outliving - account->freed_late, 0);
    ARRAY_EACH (block, &account->blocks.all)
        believed += block->times > 1 ? block->times * belief_in(account, block) : 0;
    return believed > 2 * left + BALANCE_SLACK * account->outliving || bytes > room * RATE_DOUBT;
}

/* What makes estimated blocks of so many bytes match the growth that is not explained. */
static double scale_of(const struct heap_account *account, double bytes, double room)
{
    if (bytes <= 0 || (frees_late(account) && believes_too_many(account, bytes, room)))
        return 0;
    double in_allocator = 0;
    MAP_EACH (entry, &account->pages.groups) {
        const struct survivor_group *group = entry->value.pointer;
        in_allocator += group->is_allocators ? group->bytes : 0;
    }
    return fmin(room / bytes, fmax(MOST_RAISING, fmin(in_allocator / bytes, RATE_DOUBT)));
}

/* Returns the bytes that it has visited. `rest` is what no other block explains of `room`. */
static double settle_resized(const struct heap_account *account, double room, double rest,
                             holding_visitor *visit, void *context)
{
    double all = 0;
    MAP_EACH (entry, &account->resizes.groups)
        all += resized_bytes(entry->value.pointer);
    if (all <= 0 || all > rest * MOST_RAISING || room - rest > room * MOST_BESIDE_RESIZED)
        return 0;
    double scale = fmin(rest / all, MOST_RAISING);
    MAP_EACH (entry, &account->resizes.groups) {
        const struct resized_group *group = entry->value.pointer;
        if (resized_bytes(group) > 0)
            visit(context, (struct holding){ group->stack, .bytes = resized_bytes(group) * scale });
    }
    return all * scale;
}

struct heap_totals heap_account_settle(struct heap_account *account, double growth,
                                       bool trusts_pages, holding_visitor *visit, void *context)
{
    struct heap_totals totals = { 0 };
    judge_blocks(account, &totals);
    judge_pages(account, fmax(growth, 0), &totals);
    double room = fmax(growth - totals.first_touch - totals.exact, 0);
    double scale = scale_of(account, totals.estimated, room);
    totals.has_doubted = frees_late(account);
    totals.estimated = 0;
    ARRAY_EACH (block, &account->blocks.all) {
        bool is_exact = block->watch == account->watch;
        /* One that stands for itself alone has the size that it has. */
        double own_scale = is_exact ? 1 : block->times > 1 ? scale : fmin(scale, 1);
        double times = block->times * belief_in(account, block) * own_scale;
        totals.estimated += is_exact ? 0 : times * (double)block->bytes;
        if (times > 0)
            visit(context,
                  (struct holding){ block->stack, times * (double)block->bytes, times, false });
    }
    totals.estimated += settle_resized(account, room, room - totals.estimated, visit, context);
    totals.first_touch *= trusts_pages;
    ARRAY_EACH (page, &account->pages.all) {
        double believed = survivors_group(&account->pages, page)->believed;
        if (trusts_pages && page->is_resident && believed > 0)
            visit(context, (struct holding){ page->stack, bytes_of(page) * believed, 0, true });
    }
    return totals;
}

void heap_account_take_touched(struct heap_account *account, holding_visitor *visit, void *context)
{
    survivors_sum(&account->blocks, account->watch);
    ARRAY_EACH (block, &account->blocks.all)
        mark_touchers_of(account, block);
    MAP_EACH (entry, &account->pages.groups) {
        struct survivor_group *group = entry->value.pointer;
        if (!group->is_allocators && group->entered_bytes > 0)
            visit(context, (struct holding){ group->stack, group->entered_bytes, 0, true });
        group->entered_bytes = 0;
    }
    survivors_clear(&account->pages);
    survivors_clear(&account->blocks);
    map_release(&account->latest_faults);
    account->outliving = account->freed_late = 0;
}

void heap_account_release(struct heap_account *account)
{
    survivors_release(&account->blocks);
    survivors_release(&account->pages);
    resizes_release(&account->resizes);
    map_release(&account->latest_faults);
}
