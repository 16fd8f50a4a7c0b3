/* Builds a profile from a collector's messages. Whoever feeds it the same stacks gets the same
 * profile: the publisher, `record --local`, and readers of event records.
 *
 * Memory is bounded. Once the profile has passed its limit, a stack is followed as far as it is
 * already known and its weight goes to FRAME_OVERFLOW there, so that totals stay right; a note
 * says how many samples that happened to. */
#pragma once

#include "blocks/ring.h"
#include "collector/message.h"
#include "model/profile.h"
#include "request/request.h"

enum {
    ASSEMBLY_MAX_BYTES = 128 << 20, /* as profile_bytes() counts: two million frames or so */
    ASSEMBLY_MAX_NOTES = 100,
    ASSEMBLY_MAX_NOTE_BYTES = 2048,
};

struct assembly {
    /* Usable at any time. The caller fills in `info.job` and `info.host`. */
    struct profile *profile;
    size_t max_bytes; /* ASSEMBLY_MAX_BYTES, unless the caller changes it */
    bool started;     /* STARTED has come */
    bool finished;    /* FINISHED has come */
    uint64_t overflowed_samples, dropped_notes;
    struct quality totals; /* as the collector last gave them */
    uint64_t slowdown;     /* the most that has come */
    /* BLOCKs wait here, packed, so that a job without end takes no more memory as it goes. */
    struct block_ring recent;
    uint64_t recent_from_ns;
};

/* Copies the kind, rate, name, title and colors of the request. */
struct assembly *assembly_new(const struct request *request);
void assembly_free(struct assembly *assembly);
DEFINE_AUTO(assembly_free, struct assembly *)

/* FAILED comes back as the collector's error; what was added before it stays. PLAN is ignored. */
struct error *assembly_add(struct assembly *assembly, const struct message *message);

/* What to add of each of a block's entries: all of `stack` that it leaves, or nothing for false. */
struct entry_filter {
    bool (*keeps)(void *context, size_t index, uint64_t time_ns, struct stack_message *stack);
    void *context;
};

/* Adds a block's stacks, origins and notes. Counts their samples, and which of those are truncated
 * or unnamed, in `counted`. */
void assembly_add_block(struct assembly *assembly, const struct block *block,
                        struct entry_filter filter, struct quality *counted);

/* Adds the stack's samples to `counted`, as truncated and unnamed too if its frames show that. */
void assembly_count(const char *stack, uint64_t count, struct quality *counted);

/* Hands over the profile, with notes on what the limits left out. Only assembly_free() may follow.
 */
struct profile *assembly_take(struct assembly *assembly);
