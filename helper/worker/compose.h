/* Putting a sample's whole stack together, root first, as the request wants it shown. */
#pragma once

#include "worker/naming.h"

#define FRAME_LATE "[late sample]"
#define FRAME_UNREADABLE "[unreadable language frames]"

struct composed {
    name_list frames;
    pid_t pid, tid;
    name_id cgroup;
    char thread[COMM_BYTES];
    bool truncated, unnamed;
    enum script_miss miss;
};

/* Appends the frames that say what the thread was doing. */
void compose_reason(struct naming *naming, enum charge_reason reason, name_list *frames);

/* A stack of that one frame, for weight of which not even the process is known. */
void compose_unsampled(struct naming *naming, const char *frame, struct composed *out);

/* `walk` has been run if the sample has user frames to show, and is otherwise whole and empty. */
void compose_stack(struct naming *naming, const struct walk *walk, struct composed *out);
