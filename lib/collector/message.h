/* What a collector writes to its standard output.
 *
 * STARTED comes once sampling runs. Then, about once a second, come that second's STACKS and a
 * PROGRESS; NOTEs, SLOWDOWNs and LATENCYs come at any time. The last message is FINISHED
 * or FAILED, which may also be the only one; a stream that ends without either means that the
 * collector died. A dry run gives PLAN lines and FINISHED.
 *
 * BLOCK is only for the agent to send to a publisher. It takes the place of all STACKS. ORIGIN is
 * the question and the answer of `flamegraph-helper symbolize`.
 *
 * The writer parses hostile files, so readers trust nothing here. Both ends are of one build and
 * the stream is never stored, so it has no version. */
#pragma once

#include "blocks/block.h"

enum {
    MESSAGE_MAX_BYTES = 128 << 10, /* of any but a block */
};

enum message_type {
    MESSAGE_STARTED = 1,
    MESSAGE_STACKS,
    MESSAGE_PROGRESS,
    MESSAGE_NOTE,
    MESSAGE_ORIGIN,
    MESSAGE_PLAN,
    MESSAGE_FINISHED,
    MESSAGE_FAILED,
    MESSAGE_SLOWDOWN,
    MESSAGE_BLOCK,
    MESSAGE_LATENCY,
};

struct message {
    enum message_type type;
    /* Wall clock. STARTED, FINISHED: when sampling began, ended.
     * BLOCK: where the profile now begins; earlier samples are to be forgotten. */
    uint64_t time_ns;
    union {
        struct {
            const char *target; /* in words: "redis-server (pid 1234)" */
            uint64_t weight_per_count;
        } started;
        struct quality quality; /* PROGRESS, FINISHED: totals so far */
        const char *text;       /* NOTE, PLAN; LATENCY: of all calls up to its time */
        uint32_t slowdown;      /* what a budget divides the rate by from now on */
        struct cursor block;    /* STACKS, BLOCK: as blocks/block.h reads it */
        struct {
            const char *frame, *path, *build_id;
            uint64_t address;
        } origin;
        struct {
            enum error_kind kind;
            const char *text;
        } failure;
    };
};

void message_encode(const struct message *message, struct buffer *out);

/* Takes the next message from `stream` and sets *found, or leaves `stream` alone if the message
 * has not all arrived. Strings point into the stream's bytes. */
struct error *message_decode(struct cursor *stream, struct message *message, bool *found);
