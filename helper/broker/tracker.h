/* Follows the job's processes through forks, execs and exits, decides whose samples the worker may
 * see, and tells it of their address spaces. */
#pragma once

#include "broker/files.h"
#include "channel/pid_set.h"
#include "channel/queue.h"
#include "sampling/ring.h"
#include "targets/scope.h"

struct tracked_process {
    pid_t pid, inner_pid;
    uint64_t seen_ticks; /* a process of this pid that started later is another one */
    char comm[COMM_BYTES];
    struct identity user;
    struct root *root;
    char *cgroup;
    bool admitted;
    bool told;                 /* the worker knows its mappings */
    uint64_t exit_ns, gone_ns; /* when its first thread exited; when it was found to have gone */
};

struct tracker {
    const struct scope *scope;
    const struct collector_arguments *arguments;
    struct queue *queue;
    size_t ring_count;
    struct files files;
    struct map processes, threads;
    struct pid_set admitted;
    size_t admitted_count;
    bool named_thread_exited;
    uint64_t last_birth_ns; /* of the latest fork or exec */
    uint64_t swept_ns, resynced_ns;
    bool exits_pending, records_lost;
};

struct tracker *tracker_new(const struct scope *scope, const struct collector_arguments *arguments,
                            struct queue *queue, size_t ring_count);
void tracker_free(struct tracker *tracker);

/* Takes in a process that is already running, once events are attached to it. */
void tracker_adopt(struct tracker *tracker, pid_t pid);

/* False for a copy of a record: a thread that starts while events are being attached can both
 * inherit them and get its own. */
bool tracker_is_original(struct tracker *tracker, const struct ring_record *record, size_t ring);

/* Handles a fork, exit, rename, exec or mapping. */
void tracker_follow(struct tracker *tracker, const struct ring_record *record, struct cursor body);

/* Fills in the sample's names. False if the worker is not to see it. */
bool tracker_admit_sample(struct tracker *tracker, struct sample *sample);

/* Forgets what has gone. Every record up to `drained_ns` has been handled. */
void tracker_sweep(struct tracker *tracker, uint64_t drained_ns);

/* NULL unless that process is admitted. */
const struct tracked_process *tracker_find(const struct tracker *tracker, pid_t pid);

/* Opens its /proc directory, or that of one of its threads; -1 if it has gone. */
int tracker_open_proc(const struct tracked_process *process, pid_t tid,
                      struct process_facts *facts);

/* Likewise, for any thread that still runs: the first one may have exited. */
int tracker_open_live_thread(const struct tracked_process *process, pid_t *tid,
                             struct process_facts *facts);
