/* What one process has taken during a job and still holds, from two sorts of evidence.
 *
 * A block that an allocator has handed out has a sure owner. A page has only the stack that touched
 * it first, which within an allocator's memory may be that of a temporary. So pages count only for
 * stacks that were never seen to touch an allocator's memory. */
#pragma once

#include "memory/resizes.h"

enum {
    EXTENT_PAGES = 512,
    LATEST_LARGE_BLOCKS = 4,
    MARKED_WORDS = 128, /* at the start of a page */
};

/* A bit for each page of an aligned run. */
struct extent {
    uint64_t held[EXTENT_PAGES / 64]; /* anonymous, in memory or swapped, and not so at the start */
    uint64_t own[EXTENT_PAGES / 64];  /* of those: not shared, as the page of zeros is */
};

/* Returns false if the process has ended. */
typedef bool extent_reader(void *context, uint64_t address, struct extent *out);

/* Set `page_bytes`, and `watch` to 1. */
struct heap_account {
    uint64_t page_bytes;
    uint32_t watch; /* goes up whenever frees may have been missed */
    uint32_t forks; /* for the owner to count */
    struct survivors blocks, pages;
    struct resizes resizes;
    struct map latest_faults; /* by thread: the address of a page that is awaited, plus 1 */
    uint64_t latest_large[LATEST_LARGE_BLOCKS], large_count;
    double latest_times; /* that a block stood for */
    /* In bursts: the blocks that have outlived theirs, and those freed that came before theirs. */
    double outliving, freed_late;
    size_t next_compared, next_compared_page;
    bool has_sampled_pages;
};

/* The account sets `watch` and `is_resident`. */
void heap_account_allocate(struct heap_account *account, struct survivor block);

/* `is_early` is as in struct feed_allocation. */
void heap_account_free(struct heap_account *account, uint64_t address, double times, bool is_early);

/* In place of those two, for the block that realloc() is given and the one that it returns. */
void heap_account_begin_resize(struct heap_account *account, pid_t tid, uint64_t address,
                               double times);
void heap_account_end_resize(struct heap_account *account, pid_t tid, struct survivor block);

/* Returns 0 if the process has ended. */
typedef uint32_t fingerprint_reader(void *context, uint64_t address, uint64_t bytes);

/* If the process frees blocks that have outlived a burst: compares up to `count` survivors with
 * their fingerprints, in turn. One that has changed may have another owner, and no longer counts.
 */
void heap_account_compare(struct heap_account *account, size_t count, fingerprint_reader *read,
                          void *context);

/* The account sets `watch`, `is_resident` and `bytes`. */
void heap_account_touch(struct heap_account *account, pid_t tid, struct survivor page);

/* A byte for each of eight words among those: a hash of it, or 0 if it is not written yet. */
uint64_t heap_account_marks(const uint64_t words[MARKED_WORDS]);

/* Returns those of a page, or 0 if it cannot be read. */
typedef uint64_t marks_reader(void *context, uint64_t address);

/* Compares up to `count` pages with their `marks`, in turn. A stack whose pages are overwritten
 * has only lent them to temporaries. */
void heap_account_compare_pages(struct heap_account *account, size_t count, marks_reader *read,
                                void *context);

/* Drops the pages that have been given back. A page counts only once a check has found it. A fault
 * is sampled as it begins, and may take long to clear a huge page or to reclaim memory, so each
 * thread's latest is waited for. Returns false, and changes nothing, if the process has ended. */
bool heap_account_check(struct heap_account *account, extent_reader *read, void *context);

struct holding {
    uint32_t stack;
    double bytes, objects;
    bool by_first_touch;
};

typedef void holding_visitor(void *context, struct holding holding);

struct heap_totals {
    double exact, estimated, first_touch; /* bytes */
    bool has_reused;                      /* pages that were overwritten do not count */
    bool has_doubted;                     /* some survivors were not believed */
};

/* Visits what is held. `growth` is that of the process's anonymous memory, to which estimates are
 * held. Without `trusts_pages`, first touches only serve to size those. */
struct heap_totals heap_account_settle(struct heap_account *account, double growth,
                                       bool trusts_pages, holding_visitor *visit, void *context);

/* For kind=alloc: visits the pages that were touched outside allocators' memory since the last
 * call, held or not, and forgets all survivors. */
void heap_account_take_touched(struct heap_account *account, holding_visitor *visit, void *context);

void heap_account_release(struct heap_account *account);
