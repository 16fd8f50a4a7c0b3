/* The table of the processes that a job has met, and which of them it profiles. */
#pragma once

#include "ipc/pid_set.h"
#include "ipc/queue.h"
#include "perf/ring.h"
#include "perf/target_memory.h"
#include "sampler/files.h"
#include "sampler/threads.h"
#include "targets/scope.h"

struct tracker {
    const struct scope *scope;
    const struct collector_arguments *arguments;
    struct queue *queue;
    struct files files;
    struct target_memory memory;
    bool reads_deep_stacks; /* so new processes' memory is opened at once */
    struct map processes;
    struct threads threads;
    struct pid_set admitted;
    size_t admitted_count;
    bool named_thread_exited;
    uint64_t last_birth_ns; /* of the latest fork or exec */
    uint64_t swept_ns, resynced_ns;
    uint64_t uncleared; /* samples of processes that had gone before the deny list was checked */
    uint64_t podless;   /* samples that were left out because their pod had no name yet */
    bool exits_pending, records_lost, denied_any;
    bool counts_strangers; /* the events have sampled a process that is not the target's */
};

struct tracker *tracker_new(const struct scope *scope, const struct collector_arguments *arguments,
                            struct queue *queue, size_t ring_count);
void tracker_free(struct tracker *tracker);

/* NULL unless that process is admitted. */
const struct tracked_process *tracker_find(const struct tracker *tracker, pid_t pid);

/* Replaces any earlier process of that pid. */
struct tracked_process *tracker_add(struct tracker *tracker, pid_t pid, bool admitted);

/* Adds the process if it is new. Events for each CPU also catch the neighbours of processes that
 * were given by number, and those are not admitted. */
struct tracked_process *tracker_process_of(struct tracker *tracker, pid_t pid);

/* Puts the process in `memory`, or brings it up to date there if that is due. */
void tracker_open_memory(struct tracker *tracker, const struct tracked_process *process);

void tracker_set_admitted(struct tracker *tracker, struct tracked_process *process, bool admitted);
void tracker_forget(struct tracker *tracker, pid_t pid);

/* False for a copy of a record: a thread that starts while events are being attached can both
 * inherit them and get its own. */
bool tracker_is_original(struct tracker *tracker, const struct ring_record *record, size_t stream);
