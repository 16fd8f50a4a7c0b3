/* Tasks without a thread, as stacks below a frame that says what they are. */
#pragma once

#include "runtimes/waits.h"
#include "worker/setup.h"
#include "worker/tally.h"

struct task_visitor {
    void (*visit)(void *context, const struct composed *stack, const struct wait *wait,
                  bool is_runnable);
    void *context;
    bool wants_waits;
};

/* Reads those of the process's runtimes now. `walk` is used for it. */
void tasks_read(struct naming *naming, struct walk *walk, struct process *process,
                struct task_visitor visitor);

/* For kind=wall. Each reading stands for the time until the next. */
struct task_times {
    ARRAY(struct counted_tasks {
        struct composed stack;
        uint64_t count;
    }) stacks;
    struct names *keys; /* of those */
    double cpu_share;   /* of one CPU, that readings may take */
    uint64_t charged_ns, due_ns;
    uint64_t readings, weight;
};

struct task_times task_times_begin(const struct worker_setup *setup, uint64_t time_ns);

/* Charges the time up to `time_ns`, and reads them again if that is due. */
void task_times_advance(struct task_times *times, struct tally *tally, struct walk *walk,
                        const struct map *processes, uint64_t time_ns);

/* Charges the rest, and says in a note how much of the total is theirs. */
void task_times_finish(struct task_times *times, struct tally *tally, uint64_t end_ns);
