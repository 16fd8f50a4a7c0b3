/* Merges equal stacks within each second of the wall clock, and writes them out as a block when it
 * has passed. */
#pragma once

#include "blocks/block.h"
#include "worker/compose.h"
#include "worker/pending_symbols.h"

struct tally_entry {
    uint64_t first_ns;
    uint64_t count, weight, second;
    uint16_t ticks[BLOCK_TICKS];
};

/* The stacks of a second, or of a part of one that has very many. */
struct tally_batch {
    struct names *keys; /* the thread and frames of each entry, as bytes */
    ARRAY(struct tally_entry) entries;
    uint64_t lost; /* in all, when it was complete */
};

/* Set the first three and leave the rest zero. */
struct tally {
    struct naming *naming;
    const struct names *cgroups;
    struct pending_symbols *pending_symbols;
    uint64_t weight_per_count;
    struct quality quality; /* `truncated` and `unnamed` only of what has been written */
    struct quality written;
    uint64_t missed[SCRIPT_UNREADABLE + 1];
    uint64_t weight;         /* of all samples */
    uint64_t wall_offset_ns; /* from CLOCK_MONOTONIC */
    uint64_t latest_ns;      /* on the wall clock, which may since have been set back */
    uint64_t second;
    struct tally_batch open;
    ARRAY(struct tally_batch) held; /* until their symbols have come */
    size_t held_bytes;
    struct buffer key;
};

/* Whether tally_advance() would begin another second. */
bool tally_is_past(const struct tally *tally, uint64_t time_ns);

/* Writes the stacks of any second before the one that holds `time_ns`, and a PROGRESS. */
void tally_advance(struct tally *tally, uint64_t time_ns);

/* Call tally_advance() with the charge's time first. */
void tally_add(struct tally *tally, const struct composed *stack, const struct feed_charge *charge);

/* Writes the stacks of the unfinished second too, unless symbols are awaited. */
void tally_write(struct tally *tally);
