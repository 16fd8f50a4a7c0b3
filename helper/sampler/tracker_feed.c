#include "sampler/tracker_feed.h"

#include "sampler/tracker_check.h"
#include "targets/process_access.h"

static bool queue_process(struct queue *queue, enum feed_type type,
                          const struct tracked_process *process, pid_t parent)
{
    struct feed_process news = { process->pid, parent, "" };
    snprintf(news.container, sizeof(news.container), "%s", process->container.full ?: "");
    return queue_put(queue, type, &news, offsetof(struct feed_process, cgroup),
                     process->cgroup ?: "");
}

void tracker_tell_process(struct tracker *tracker, struct tracked_process *process, pid_t parent)
{
    process->told = (process->admitted || (process->is_outsider && !process->denied)) &&
                    queue_process(tracker->queue, FEED_PROCESS, process, parent);
    target_memory_forget(&tracker->memory, process->pid);
    if (tracker->reads_deep_stacks)
        tracker_open_memory(tracker, process);
}

struct mapping_news {
    struct tracker *tracker;
    struct tracked_process *process;
    struct mapper mapper;
};

static void tell_mapping(void *context, struct mapped_range *range)
{
    struct mapping_news *news = context;
    if (!news->process->told)
        return;
    struct files *files = &news->tracker->files;
    struct feed_mapping mapping = { news->process->pid, files_add(files, &news->mapper, range),
                                    range->start, range->end, range->offset };
    news->process->told =
        queue_put(news->tracker->queue, FEED_MAPPING, &mapping, sizeof(mapping), range->path);
    if (!news->process->told)
        files_forget(files, mapping.file, 1);
}

void tracker_tell_mapping(struct tracker *tracker, struct tracked_process *process, pid_t tid,
                          uint64_t wall_ns, struct mapped_range *range)
{
    struct mapping_news news = { tracker, process, { tid, process->root, process->user, wall_ns } };
    tell_mapping(&news, range);
}

void tracker_tell_from_proc(struct tracker *tracker, struct tracked_process *process)
{
    struct process_facts facts;
    pid_t tid;
    AUTO(close) int dir = tracked_open_live_thread(process, &tid, &facts);
    if (dir >= 0)
        memcpy(process->comm, facts.comm, COMM_BYTES);
    tracker_examine(tracker, process, dir, &facts);
    if (!process->is_outsider && !scope_wants_name(tracker->scope, process->comm))
        return;
    tracker_tell_process(tracker, process, 0);
    /* The monitor would refuse a denied process's mappings, which is no fault to note. */
    if (!process->told)
        return;
    struct mapping_news news = { tracker,
                                 process,
                                 { tid, process->root, process->user, UINT64_MAX } };
    AUTO(error_free)
    struct error *err =
        dir < 0 ? NULL
                : maps_each_with_originals((struct maps_file){ process_open(dir, tid, PROC_MAPS),
                                                               root_path(process->root) },
                                           tell_mapping, &news);
    if (err && err->kind == ERROR_DENIED)
        queue_note(tracker->queue, "Some processes' mappings cannot be read, so their stacks are "
                                   "cut short; that takes their owner, or CAP_SYS_PTRACE.");
}

void tracker_adopt(struct tracker *tracker, pid_t pid)
{
    if (!tracker_find(tracker, pid))
        tracker_tell_from_proc(tracker, tracker_add(tracker, pid, true));
}

static void add_names(struct tracker *tracker, const struct tracked_process *process,
                      struct sample *sample)
{
    memcpy(sample->process_name, process->comm, COMM_BYTES);
    memcpy(sample->thread_name, threads_name(&tracker->threads, process, sample->tid), COMM_BYTES);
    if (tracker->threads.wants_inner_tids)
        sample->inner_tid = threads_inner_tid(&tracker->threads, process, sample->tid);
}

bool tracker_name_sample(struct tracker *tracker, struct tracked_process *process,
                         struct sample *sample)
{
    if (process->admitted && !process->told)
        tracker_tell_from_proc(tracker, process);
    if (!process->told || sample->tid <= 0 ||
        !tracker_is_cleared(tracker, process, sample->time_ns))
        return false;
    add_names(tracker, process, sample);
    return true;
}

bool tracker_admit_sample(struct tracker *tracker, struct sample *sample)
{
    /* The last moments of an exit come after the pid is given up. */
    const struct scope *scope = tracker->scope;
    if (sample->pid <= 0 || sample->tid <= 0 || (scope->only_tid && sample->tid != scope->only_tid))
        return false;
    struct tracked_process *process = tracker_process_of(tracker, sample->pid);
    if (process->admitted && !process->told &&
        (!process->comm[0] || scope_wants_name(scope, process->comm)))
        tracker_tell_from_proc(tracker, process);
    bool wanted = process->admitted && scope_wants_name(scope, process->comm) &&
                  tracker_is_cleared(tracker, process, sample->time_ns);
    if (wanted && process->told && tracker_has_moved(tracker, process, sample->time_ns))
        process->told = process->admitted && queue_process(tracker->queue, FEED_CGROUP, process, 0);
    /* A process that ended before it was examined has no cgroup. */
    bool awaits_pod =
        process->awaits_pod || (scope_chooses_pods(scope) && !process->container.full);
    tracker->podless += wanted && awaits_pod && (process->container.lacks_pod || !process->cgroup);
    if (!wanted || process->left_target || awaits_pod) {
        tracker->counts_strangers = true;
        return false;
    }
    process->has_filled_stack |= sample->stack_bytes == SAMPLE_STACK_BYTES;
    add_names(tracker, process, sample);
    return true;
}
