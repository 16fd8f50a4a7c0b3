#include "sampler/threads.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

struct tracked_thread {
    pid_t pid;
    char comm[COMM_BYTES]; /* "" until it is needed */
    pid_t inner_tid;       /* likewise 0 */
    bool gone;
    uint64_t event_of_stream[]; /* with events for each thread: the one whose records count */
};

void threads_release(struct threads *threads)
{
    MAP_EACH (entry, &threads->by_tid)
        free(entry->value.pointer);
    map_release(&threads->by_tid);
}

static struct tracked_thread *thread_of(struct threads *threads, pid_t pid, pid_t tid)
{
    struct tracked_thread *thread = map_pointer(&threads->by_tid, tid);
    if (!thread || thread->pid != pid) {
        free(thread);
        thread = xcalloc(1, sizeof(*thread) +
                                threads->ring_count * threads->source_count * sizeof(uint64_t));
        thread->pid = pid;
        map_set_pointer(&threads->by_tid, tid, thread);
    }
    return thread;
}

const char *threads_name(struct threads *threads, const struct tracked_process *process, pid_t tid)
{
    struct tracked_thread *thread = thread_of(threads, process->pid, tid);
    char path[64];
    if (!thread->comm[0]) {
        snprintf(path, sizeof(path), "/proc/%d/task/%d/comm", process->pid, tid);
        if (!file_read_text(AT_FDCWD, path, thread->comm, COMM_BYTES))
            memcpy(thread->comm, process->comm, COMM_BYTES);
    }
    return thread->comm;
}

void threads_rename(struct threads *threads, pid_t pid, pid_t tid, const char *name)
{
    snprintf(thread_of(threads, pid, tid)->comm, COMM_BYTES, "%s", name);
}

pid_t threads_inner_tid(struct threads *threads, const struct tracked_process *process, pid_t tid)
{
    struct tracked_thread *thread = thread_of(threads, process->pid, tid);
    return thread->inner_tid = thread->inner_tid ?: tracked_inner_tid(process, tid);
}

bool threads_accept_event(struct threads *threads, const struct ring_record *record, size_t stream)
{
    uint64_t *event = &thread_of(threads, record->by.pid, record->by.tid)->event_of_stream[stream];
    if (!*event || (*event <= threads->retired_id && record->by.event_id > threads->retired_id))
        *event = record->by.event_id;
    return *event == record->by.event_id;
}

void threads_forget(struct threads *threads, pid_t tid)
{
    free(map_remove(&threads->by_tid, tid));
}

/* Exits can be lost, and events for each CPU sample a thread even after its exit's record. */
void threads_sweep(struct threads *threads)
{
    ARRAY(pid_t) gone = { 0 };
    MAP_EACH (entry, &threads->by_tid) {
        struct tracked_thread *thread = entry->value.pointer;
        if (thread->gone)
            *ARRAY_PUSH(&gone) = entry->key;
        thread->gone = tgkill(thread->pid, entry->key, 0) < 0 && errno == ESRCH;
    }
    ARRAY_EACH (tid, &gone)
        threads_forget(threads, *tid);
    free(gone.items);
}
