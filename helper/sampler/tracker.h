/* Follows the job's processes through forks, execs and exits, decides whose samples the worker may
 * see, and tells it of their address spaces. */
#pragma once

#include "ipc/pid_set.h"
#include "ipc/queue.h"
#include "perf/ring.h"
#include "sampler/files.h"
#include "sampler/threads.h"
#include "targets/scope.h"

#define DENIED_NOTE "Processes on the agent's deny list are left out."

struct tracker {
    const struct scope *scope;
    const struct collector_arguments *arguments;
    struct queue *queue;
    struct files files;
    struct map processes;
    struct threads threads;
    struct pid_set admitted;
    size_t admitted_count;
    bool named_thread_exited;
    uint64_t last_birth_ns; /* of the latest fork or exec */
    uint64_t swept_ns, resynced_ns;
    uint64_t uncleared; /* samples of processes that had gone before the deny list was checked */
    bool exits_pending, records_lost, denied_any;
};

struct tracker *tracker_new(const struct scope *scope, const struct collector_arguments *arguments,
                            struct queue *queue, size_t ring_count);
void tracker_free(struct tracker *tracker);

/* Takes in a process that is already running, once events are attached to it. */
void tracker_adopt(struct tracker *tracker, pid_t pid);

/* False for a copy of a record: a thread that starts while events are being attached can both
 * inherit them and get its own. */
bool tracker_is_original(struct tracker *tracker, const struct ring_record *record, size_t stream);

/* Handles a fork, exit, rename, exec or mapping. */
void tracker_follow(struct tracker *tracker, const struct ring_record *record, struct cursor body);

/* Fills in the sample's names. False if the worker is not to see it. */
bool tracker_admit_sample(struct tracker *tracker, struct sample *sample);

/* For a time without events: the process may have changed, so it is checked and told anew before
 * its next sample. */
void tracker_doubt(struct tracker *tracker, pid_t pid);

/* Forgets what has gone. Every record up to `drained_ns` has been handled. */
void tracker_sweep(struct tracker *tracker, uint64_t drained_ns);

/* NULL unless that process is admitted. */
const struct tracked_process *tracker_find(const struct tracker *tracker, pid_t pid);
