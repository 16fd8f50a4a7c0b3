/* Merges equal stacks within each second of the wall clock, and writes them out as it passes. */
#pragma once

#include "collector/message.h"
#include "worker/compose.h"
#include "worker/pending_symbols.h"

struct tally_entry {
    uint64_t first_ns;
    uint64_t count, weight;
    uint16_t ticks[MESSAGE_TICKS];
    bool unnamed;
};

/* Set `names` and leave the rest zero. */
struct tally {
    struct names *names;
    struct pending_symbols *pending_symbols;
    struct quality quality;
    uint64_t missed[SCRIPT_UNREADABLE + 1];
    uint64_t weight;         /* of all samples */
    uint64_t wall_offset_ns; /* from CLOCK_MONOTONIC */
    uint64_t latest_ns;      /* on the wall clock, which may since have been set back */
    uint64_t second;
    struct names *keys; /* the thread and frames of each entry, as bytes */
    ARRAY(struct tally_entry) entries;
    struct buffer scratch;
};

/* Writes the stacks of any second before the one that holds `time_ns`, and a PROGRESS. */
void tally_advance(struct tally *tally, uint64_t time_ns);

/* Call tally_advance() with the charge's time before composing its stack. */
void tally_add(struct tally *tally, const struct composed *stack, const struct feed_charge *charge);

/* Writes the stacks of the unfinished second. */
void tally_write(struct tally *tally);
