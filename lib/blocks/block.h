/* A block: a stretch of one job's stacks in a compact form that stands alone. It is the value of a
 * record of event.blocks; docs/contributing/blocks.md gives the bytes. Readers trust nothing in it.
 */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "model/frame_table.h"
#include "model/labels.h"
#include "model/nodes.h"
#include "model/quality.h"

enum {
    BLOCK_VERSION = 1,
    BLOCK_MAX_BYTES = 3 << 20, /* packed, and unpacked too */
    BLOCK_MAX_ENTRIES = 65536,
    BLOCK_MAX_STACK_BYTES = 528 << 10,
    BLOCK_MAX_TEXT_BYTES = 256 << 20, /* of all its entries' stacks, written out */
    BLOCK_MAX_FILE_BYTES = 8192,      /* of a module's path and build id */
    BLOCK_MAX_NODES = 2 << 20,        /* of its whole stacks */
    BLOCK_MAX_NOTES = 100,
    BLOCK_TICK_MS = 20,
    BLOCK_TICKS = 1000 / BLOCK_TICK_MS,
};

#define BLOCK_TICK_NS (BLOCK_TICK_MS * NS_PER_MS)

/* An entry's time is where its tick begins, but a job begins within its first tick. */
static inline uint64_t block_time_in_job(uint64_t time_ns, uint64_t started_ns)
{
    return time_ns < started_ns && time_ns + BLOCK_TICK_NS > started_ns ? started_ns : time_ns;
}

/* What every block repeats of its job. The strings are borrowed; NULL is written as "". */
struct block_job {
    const char *id, *name, *kind, *request, *target, *host, *title, *owner;
    uint64_t scale, started_ns;
};

/* The part that is not compressed, so that a block can be listed or passed over cheaply. */
struct block_head {
    struct block_job job;
    uint64_t number;                  /* among the job's blocks, from 1 */
    uint64_t first_sequence, entries; /* entries are numbered as records of event.samples are */
    uint64_t start_ns, end_ns;        /* wall clock; all its samples fell within */
    struct quality before, after;     /* the job's totals */
    uint64_t slowdown;                /* the most by which a budget divided the rate; at least 1 */
    struct cursor body;
};

struct block_thread {
    uint32_t pid, tid;
    const char *name, *cgroup;
    const char *container; /* its full name, as os/container.h has it */
};

/* A node of the stacks as they are shown by default, which is all that the first release knew. */
struct shown_node {
    uint32_t parent, name; /* indexes; a parent comes first, and node 0 is the root */
    uint32_t text_bytes;   /* of the stack that ends here */
    const char *process;   /* the first name that is no group's, or NULL */
};

/* The samples of one thread that had one stack within one second. */
struct block_entry {
    uint64_t time_ns; /* where the tick of its first sample begins */
    uint64_t count, weight;
    uint32_t thread;
    uint32_t leaf, shown_leaf;
    uint32_t first_tick, tick_count; /* in `ticks` */
    uint64_t second;                 /* of a kind that has a second value */
};

struct block_tick {
    uint16_t tick, count;
};

/* A decoded block, in which every index is in range. All zeros is empty. */
struct block {
    ARRAY(struct frame) frames;
    ARRAY(struct node) nodes; /* whose names index `frames` */
    ARRAY(const char *) names;
    ARRAY(struct shown_node) shown;
    ARRAY(struct block_thread) threads;
    ARRAY(struct block_entry) entries; /* by sequence number */
    ARRAY(struct block_tick) ticks;
    ARRAY(const char *) notes;
    char *bytes, *parsed; /* hold the strings */
};

void block_release(struct block *block);
DEFINE_AUTO_VALUE(block_release, struct block)

/* An entry by itself. */
struct block_stack {
    struct block_thread thread;
    uint64_t time_ns; /* of its first sample */
    uint64_t count, weight;
    uint16_t ticks[BLOCK_TICKS]; /* how many samples fell in each, of the second of `time_ns` */
    const struct frame *frames;
    const frame_id *ids; /* into `frames`, root first */
    size_t depth;
    uint64_t second;
};

/* Its frames are listed in `ids`, or left out if that is NULL. */
struct block_stack block_stack_of(const struct block *block, const struct block_entry *entry,
                                  frame_list *ids);

/* Puts the entry's folded stack in `text`, in place of what was there. */
const char *block_stack_text(const struct block *block, const struct block_entry *entry,
                             struct buffer *text);

/* Puts the entry's labels in `set` likewise. The job and the host may be NULL. */
struct cursor block_labels(const struct block *block, const struct block_entry *entry,
                           const char *job, const char *host, struct buffer *set);

/* Whether two entries have the same labels, as far as is quick to tell. */
static inline bool block_same_labels(const struct block *block, const struct block_entry *a,
                                     const struct block_entry *b)
{
    return b && a->thread == b->thread &&
           block->shown.items[a->shown_leaf].process == block->shown.items[b->shown_leaf].process;
}

/* Reduces the entries to their samples from `start_ns` and before `end_ns`, as their ticks tell,
 * and drops those that have none. */
void block_cut(struct block *block, uint64_t start_ns, uint64_t end_ns);
