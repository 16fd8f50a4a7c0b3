#include "sampler/tracker.h"

struct tracker *tracker_new(const struct scope *scope, const struct collector_arguments *arguments,
                            struct queue *queue, size_t ring_count)
{
    struct tracker *tracker = xcalloc(1, sizeof(*tracker));
    tracker->scope = scope;
    tracker->arguments = arguments;
    tracker->queue = queue;
    tracker->threads.ring_count = scope->per_cpu ? 0 : ring_count;
    tracker->threads.source_count = 1;
    files_init(&tracker->files);
    pthread_rwlock_init(&tracker->memory.lock, NULL);
    return tracker;
}

static void process_free(struct tracked_process *process)
{
    root_release(process->root);
    free(process->cgroup);
    free(process);
}

void tracker_free(struct tracker *tracker)
{
    if (!tracker)
        return;
    MAP_EACH (entry, &tracker->processes)
        process_free(entry->value.pointer);
    map_release(&tracker->processes);
    threads_release(&tracker->threads);
    files_release(&tracker->files);
    target_memory_release(&tracker->memory);
    free(tracker);
}

const struct tracked_process *tracker_find(const struct tracker *tracker, pid_t pid)
{
    const struct tracked_process *process = map_pointer(&tracker->processes, pid);
    return process && process->admitted ? process : NULL;
}

void tracker_open_memory(struct tracker *tracker, const struct tracked_process *process)
{
    if (!process || !process->admitted || !target_memory_is_stale(&tracker->memory, process->pid))
        return;
    struct process_facts facts;
    pid_t tid;
    AUTO(close) int dir = tracked_open_live_thread(process, &tid, &facts);
    if (dir >= 0)
        target_memory_open(&tracker->memory, process->pid, dir, tid);
}

void tracker_set_admitted(struct tracker *tracker, struct tracked_process *process, bool admitted)
{
    if (!admitted)
        target_memory_forget(&tracker->memory, process->pid);
    tracker->admitted_count += admitted - process->admitted;
    process->admitted = admitted;
    pid_set_put(&tracker->admitted, process->pid, admitted);
    if (!admitted && process->told)
        queue_put(tracker->queue, FEED_EXIT, &process->pid, sizeof(process->pid), NULL);
    process->told &= admitted;
}

void tracker_forget(struct tracker *tracker, pid_t pid)
{
    struct tracked_process *process = map_remove(&tracker->processes, pid);
    if (process) {
        tracker_set_admitted(tracker, process, false);
        process_free(process);
    }
}

struct tracked_process *tracker_add(struct tracker *tracker, pid_t pid, bool admitted)
{
    tracker_forget(tracker, pid);
    struct tracked_process *process = xcalloc(1, sizeof(*process));
    process->pid = process->inner_pid = pid;
    process->seen_ticks = procfs_ticks_now();
    process->user = (struct identity){ UINT16_MAX - 1, UINT16_MAX - 1 };
    map_set_pointer(&tracker->processes, pid, process);
    tracker_set_admitted(tracker, process, admitted);
    return process;
}

struct tracked_process *tracker_process_of(struct tracker *tracker, pid_t pid)
{
    struct tracked_process *process = map_pointer(&tracker->processes, pid);
    bool strangers_belong = !tracker->scope->per_cpu || !tracker->scope->named.count;
    /* One that was met as a waker has turned out to have the job's events. */
    bool is_new = !process || (process->is_outsider && strangers_belong);
    return is_new ? tracker_add(tracker, pid, strangers_belong) : process;
}

bool tracker_is_original(struct tracker *tracker, const struct ring_record *record, size_t stream)
{
    /* An exit is its thread's last record, and harmless when repeated. */
    return tracker->scope->per_cpu || record->header.type == PERF_RECORD_EXIT ||
           threads_accept_event(&tracker->threads, record, stream);
}
