/* What becomes of a job's stacks in the agent. They are always packed into blocks, of which a ring
 * keeps the latest. Readers get readable records at first; once the job has grown too large or too
 * long for those it is `compact`, and they get the blocks. */
#pragma once

#include "blocks/ring.h"
#include "jobs/publisher_process.h"

struct recorder;

struct recorder_setup {
    struct agent_context *shared;
    struct summary *job; /* which has started; its `records` are counted here */
    const struct request *request;
    struct publisher_process *publisher;
    /* The ring of a continuous request, which outlasts its jobs; they are compact from the start.
     * NULL for any other job. */
    struct block_ring *continuous;
};

/* All that the setup points to must outlast it. */
struct recorder *recorder_new(struct recorder_setup setup);
void recorder_free(struct recorder *recorder);

/* Takes each message from STARTED on, before the job's summary does, and counts the job's samples.
 * Sets whether the publisher needs it too: for a job without end, blocks take the place of STACKS.
 */
struct error *recorder_take(struct recorder *recorder, const struct message *message,
                            bool *passes_on);

/* Sends out what is left. */
void recorder_finish(struct recorder *recorder);

/* What a budget now divides the job's rate by. */
unsigned recorder_slowdown(const struct recorder *recorder);

const struct block_ring *recorder_ring(const struct recorder *recorder);

/* Adds the block that is still being filled, as it is so far. */
void recorder_add_open_block(const struct recorder *recorder, struct block_ring *ring);

bool recorder_is_compact(const struct recorder *recorder);
