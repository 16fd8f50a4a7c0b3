/* Builds a profile from blocks, and from the other messages of a collector. It is the one reader of
 * stacks for the publisher, `record --local`, and event records, live or archived. */
#pragma once

#include "blocks/reader.h"
#include "blocks/ring.h"
#include "collector/message.h"
#include "model/profile.h"
#include "request/request.h"

enum {
    ASSEMBLY_MAX_BYTES = 128 << 20, /* of its recording: two million frames or so */
    ASSEMBLY_MAX_NOTES = 100,
    ASSEMBLY_MAX_NOTE_BYTES = 2048,
};

struct assembly {
    /* Its tree is made only when it is taken. The caller fills in `info.job` and `info.host`. */
    struct profile *profile;
    uint64_t from_ns, until_ns; /* only the samples between these are taken of STACKS and BLOCKs */
    bool started;               /* STARTED has come */
    bool finished;              /* FINISHED has come */
    uint64_t dropped_notes;
    uint64_t slowdown; /* the most that has come */
    /* BLOCKs wait here, packed, so that a job without end takes no more memory as it goes. */
    struct block_ring recent;
    /* What ORIGINs have said of frames that came as text. */
    struct frame_table origins;
};

/* Copies the kind, rate, name, title and colors of the request. */
struct assembly *assembly_new(const struct request *request, struct detail detail);
void assembly_free(struct assembly *assembly);
DEFINE_AUTO(assembly_free, struct assembly *)

/* FAILED comes back as the collector's error; what was added before it stays. PLAN is ignored. */
struct error *assembly_add(struct assembly *assembly, const struct message *message);

static inline enum block_frames assembly_frames_for(struct detail detail)
{
    return detail_has_frames(detail) ? BLOCK_WHOLE_FRAMES : BLOCK_SHOWN_FRAMES;
}

/* Adds a block's stacks and notes. Counts their samples in `counted`, also as truncated, unnamed or
 * late if their frames show that. */
void assembly_add_block(struct assembly *assembly, const struct block *block, const char *job,
                        const char *host, struct quality *counted);

/* Hands over the profile, with notes on what the limits left out. Only assembly_free() may follow.
 */
struct profile *assembly_take(struct assembly *assembly);
