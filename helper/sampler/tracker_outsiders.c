#include "sampler/tracker_outsiders.h"

#include "base/clock.h"
#include "sampler/tracker_check.h"
#include "sampler/tracker_feed.h"

enum {
    /* No event tells of their mappings or execs, so they are read again after so long. */
    TRUSTED_MS = 5000,
    YOUNG_TRUSTED_MS = 200,
    MOST_PROCESSES = 4096,
};

static bool is_stale(const struct tracked_process *process, uint64_t time_ns)
{
    bool is_young = procfs_ticks_now() < process->seen_ticks + sysconf(_SC_CLK_TCK);
    return time_ns > process->examined_ns + (is_young ? YOUNG_TRUSTED_MS : TRUSTED_MS) * NS_PER_MS;
}

bool tracker_admit_waker(struct tracker *tracker, struct sample *sample)
{
    struct tracked_process *process = map_pointer(&tracker->processes, sample->pid);
    if (process && process->admitted)
        return tracker_name_sample(tracker, process, sample);
    if (sample->pid <= 0 || sample->tid <= 0 || tracker->arguments->restricted ||
        (process ? process->denied : tracker->processes.count > MOST_PROCESSES))
        return false;
    process = process ?: tracker_add(tracker, sample->pid, false);
    process->is_outsider = true;
    if (!tracker_is_cleared(tracker, process, sample->time_ns))
        return false;
    if (!process->told || is_stale(process, sample->time_ns)) {
        process->examined_ns = clock_monotonic_ns();
        if (!tracked_has_gone(process))
            tracker_tell_from_proc(tracker, process);
    }
    sample->flags |= SAMPLE_OF_OUTSIDER;
    return process->comm[0] && !process->denied && tracker_name_sample(tracker, process, sample);
}
