/* A block: a stretch of one job's stacks in a compact form that stands alone. It is the value of a
 * record of event.blocks; docs/blocks.md gives the bytes. Readers trust nothing in it. */
#pragma once

#include "base/memory.h"
#include "collector/message.h"

enum {
    BLOCK_VERSION = 1,
    BLOCK_MAX_BYTES = MESSAGE_MAX_BLOCK_BYTES, /* packed, and unpacked too */
    BLOCK_MAX_ENTRIES = 65536,
    BLOCK_MAX_STACK_BYTES = MESSAGE_MAX_BYTES,
    BLOCK_MAX_TEXT_BYTES = 256 << 20, /* of all its entries' stacks, written out */
    BLOCK_MAX_FILE_BYTES = 8192,      /* of an origin's path and build id */
    BLOCK_MAX_NOTES = 100,
};

/* What every block repeats of its job. The strings are borrowed; NULL is written as "". */
struct block_job {
    const char *id, *name, *kind, *request, *target, *host, *title, *owner;
    uint64_t scale, started_ns;
};

/* The part that is not compressed, so that a block can be listed or passed over cheaply. */
struct block_head {
    struct block_job job;
    uint64_t number;                  /* among the job's blocks, from 1 */
    uint64_t first_sequence, entries; /* an entry is what a record of event.samples would be */
    uint64_t start_ns, end_ns;        /* wall clock; all its samples fell within */
    struct quality before, after;     /* the job's totals */
    uint64_t slowdown;                /* the most by which a budget divided the rate; at least 1 */
    struct cursor body;
};

/* The head points into `bytes`. A later version is ERROR_UNSUPPORTED. */
struct error *block_read_head(struct cursor bytes, struct block_head *head);

struct block_thread {
    uint32_t pid, tid;
    const char *name, *cgroup;
};

struct block_node {
    uint32_t parent, name; /* indexes; a parent comes first, and node 0 is the root */
    uint32_t text_bytes;   /* of the stack that ends here */
};

struct block_entry {
    uint64_t time_ns; /* where the tick of its first sample begins */
    uint64_t count, weight;
    uint32_t thread, leaf;
    uint32_t first_tick, tick_count; /* in `ticks` */
};

struct block_tick {
    uint16_t tick, count;
};

struct block_origin {
    const char *frame, *path, *build_id;
    uint64_t address;
};

/* A decoded block, in which every index is in range. All zeros is empty. */
struct block {
    ARRAY(const char *) names;
    ARRAY(struct block_node) nodes;
    ARRAY(struct block_thread) threads;
    ARRAY(struct block_entry) entries; /* by sequence number */
    ARRAY(struct block_tick) ticks;
    ARRAY(struct block_origin) origins;
    ARRAY(const char *) notes;
    char *bytes; /* hold the strings */
};

/* Release the block after a failure too. */
struct error *block_decode(const struct block_head *head, struct block *block);
void block_release(struct block *block);
DEFINE_AUTO_VALUE(block_release, struct block)

/* The entry as the collector sent it, but for its `stack`, which is NULL. */
struct stack_message block_stack(const struct block *block, const struct block_entry *entry);

/* Puts the folded stack that ends at `leaf` in `text`, in place of what was there. */
const char *block_stack_text(const struct block *block, uint32_t leaf, struct buffer *text);
