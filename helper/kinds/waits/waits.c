#include "kinds/waits/waits.h"

#include "base/clock.h"
#include "collector/message.h"

#include <sys/param.h>

struct error *waits_check_kernel(void)
{
    AUTO(thread_files_close) struct thread_files own = { getpid(), .tid = getpid() };
    struct schedstat totals;
    if (!thread_files_schedstat(&own, &totals) || !totals.arrivals)
        return error_new(ERROR_UNSUPPORTED, "cannot measure waits: this kernel has no "
                                            "/proc/PID/schedstat; it needs CONFIG_SCHED_INFO");
    if (access("/proc/self/syscall", F_OK) < 0)
        return error_new(ERROR_UNSUPPORTED,
                         "cannot measure waits: this kernel has no /proc/PID/syscall; it needs "
                         "CONFIG_HAVE_ARCH_TRACEHOOK");
    return NULL;
}

/* Its process may have run a program that the job's owner may not read, with no event to tell. */
static bool may_sample(struct waits *waits, pid_t pid)
{
    return proc_scan_memory(&waits->proc_scan, pid) >= 0 || !waits->sampler->arguments->restricted;
}

void waits_attach_thread(struct waits *waits, struct thread_files *files)
{
    struct events *events = waits->sampler->events;
    struct schedstat ignored;
    if (!may_sample(waits, files->pid))
        return;
    AUTO(error_free) struct error *err = events_attach_thread(events, EVENT_SAMPLES, files->tid);
    /* Events are opened by number, which may have passed to another thread. */
    if (!err && (!thread_files_schedstat(files, &ignored) || !may_sample(waits, files->pid)))
        events_undo_attach(events);
}

uint64_t waits_round(struct waits *waits, uint64_t weight_ns)
{
    weight_ns += waits->odd_ns;
    waits->odd_ns = weight_ns % NS_PER_US;
    return weight_ns - waits->odd_ns;
}

static void charge(struct waits *waits, struct feed_charge given)
{
    given.from_ns = MIN(given.from_ns, given.to_ns);
    given.weight = waits_round(waits, given.weight);
    /* A sample for each tick, so that a slice of the second gets its share. */
    given.count = howmany(MIN(given.weight, NS_PER_SECOND), BLOCK_TICK_NS);
    waits->charged_ns += given.kept ? given.weight : 0;
    waits->stackless_ns += given.kept && given.reason == CHARGE_STACKLESS ? given.weight : 0;
    if (given.weight)
        drainer_charge(&waits->sampler->drainer, given);
}

void waits_charge(struct waits *waits, uint32_t kept, enum charge_reason reason, uint64_t from_ns,
                  uint64_t to_ns, uint64_t weight_ns)
{
    charge(waits, (struct feed_charge){ kept, reason, from_ns, to_ns, .weight = weight_ns });
}

void waits_spread(struct waits *waits, uint32_t kept, enum charge_reason reason, uint64_t from_ns,
                  uint64_t to_ns, uint64_t weight_ns)
{
    charge(waits,
           (struct feed_charge){ kept, reason, from_ns, to_ns, weight_ns, .is_spread = true });
}

uint32_t waits_keep_bare(struct waits *waits, pid_t pid, pid_t tid, bool unseen)
{
    struct sample bare = {
        .time_ns = clock_monotonic_ns(), .pid = pid, .tid = tid, .flags = unseen ? SAMPLE_UNSEEN : 0
    };
    return drainer_keep_own(&waits->sampler->drainer, &bare);
}

void waits_replace(struct waits *waits, uint32_t *kept, uint32_t by)
{
    drainer_discard(&waits->sampler->drainer, *kept);
    *kept = by;
}
