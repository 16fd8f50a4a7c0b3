/* What an agent leaves in its state directory for the next one. Tasks read and write it. */
#pragma once

#include "base/buffer.h"
#include "config/config.h"
#include "loop/task.h"

struct saved_state {
    const char *directory;
    pid_t takeover;               /* to wait for */
    struct buffer events, blocks; /* see saved_events.h and saved_blocks.h */
    bool disabled;                /* profiling is switched off */
    struct error *failure;        /* of saved_state_start_switch() */
};

void saved_state_free(struct saved_state *state);
DEFINE_AUTO(saved_state_free, struct saved_state *)

struct saved_state *saved_state_new(const struct config *config);

/* Each of these tasks has `state` for its data. */

/* Gives an agent that is still exiting a moment to leave its files, reads them and removes them.
 * Its lock is held until this agent exits. */
struct task *saved_state_start_taking(struct saved_state *state);

/* Writes the buffers that are not empty. */
struct task *saved_state_start_leaving(struct saved_state *state);

/* Writes `disabled`. */
struct task *saved_state_start_switch(struct saved_state *state);
