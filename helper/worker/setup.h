/* What the sampler gives its worker. */
#pragma once

#include "collector/arguments.h"
#include "ipc/hold_slots.h"
#include "ipc/queue.h"
#include "request/request.h"

struct worker_setup {
    const struct request *request;
    const struct collector_arguments *arguments;
    struct queue *queue;
    struct hold_slots *hold_slots;
    size_t mailbox_count;
    int calls;
    int fetcher; /* its socket, or -1 */
};
