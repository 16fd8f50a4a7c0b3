/* The unprivileged half of a collector. It turns the sampler's feed into named stacks, and is the
 * only part that parses a target's files and memory. */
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
    pid_t sampler;
};

/* Call it in a fresh child of the sampler. It exits with 0 once it has written the job's last
 * message, be that FINISHED or FAILED. */
__attribute__((noreturn)) void worker_run(const struct worker_setup *setup);
