/* Putting a sample's whole stack together, root first. */
#pragma once

#include "worker/naming.h"

struct composed {
    frame_list frames;
    uint32_t owners; /* how many of them are its group, process and thread */
    pid_t pid, tid;
    name_id cgroup, container;
    char thread[WALK_THREAD_NAME_BYTES];
    bool truncated;
    bool writes_back; /* pages that were counted as they were dirtied */
    enum script_miss miss;
};

/* The caller frees its frames. */
struct composed composed_copy(const struct composed *stack);

/* Appends the frames that say what the thread was doing. */
void compose_reason(struct naming *naming, enum charge_reason reason, frame_list *frames);

/* Drops the outermost frames if the stack is too long for a block, and marks it as truncated. */
void compose_cut_to_fit(struct naming *naming, struct composed *stack);

/* A stack of that one frame, for weight of which not even the process is known. */
void compose_unsampled(struct naming *naming, const char *frame, struct composed *out);

/* `walk` has been run if the sample has user frames to show, and is otherwise whole and empty. */
void compose_stack(struct naming *naming, const struct walk *walk, struct composed *out);
