/* The sampler's main loop: drain at a pace that suits the rings, and answer the worker between. */
#include "sampler/sampler.h"

#include "base/clock.h"
#include "monitor/client.h"
#include "perf/scheduling.h"
#include "sampler/budget_control.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/signalfd.h>

enum {
    SHORTEST_PAUSE_US = 1000,
    /* New processes' files are best pinned while they run. */
    PAUSE_AMONG_BIRTHS_MS = 10,
    LONGEST_PAUSE_MS = 100,
    BURSTY_PAUSE_MS = 50,
    /* The worker reads the first processes' files before sampling begins, but not for ever. */
    READY_PATIENCE_MS = 500,
    /* A runtime's names are read from its memory, and may not last. */
    HASTY_PROGRESS_MS = 250,
    HASTY_BATCH_BYTES = 256 << 10,
    BATCH_BYTES = 768 << 10,
    SETTLING_MS = 300,
    /* Searches for new processes get this share of the time. */
    SEARCH_ONE_IN = 100,
    SHORTEST_SEARCH_PAUSE_MS = 100,
    /* At a low rate, waking up costs more than the samples do; and nobody waits for a continuous
     * job. */
    CONTINUOUS_PAUSE_MS = 250,
    OWN_WAITS = 5,
};

struct schedule {
    int signals;
    struct pollfd *waits; /* OWN_WAITS, and one for each ring */
    bool started, stopping;
    uint64_t pause_ns, drain_ns, progress_ns, search_ns, start_by_ns;
    struct event_totals at_start;
    struct event_plan wanted; /* from the start on */
};

static bool is_continuous(const struct sampler *sampler)
{
    return sampler->arguments->budget.renewable;
}

/* The longest pause in which a busy CPU fills half of its ring at most. Waking up with cold
 * caches costs as much as draining some fifty samples. */
static uint64_t longest_pause_ns(const struct sampler *sampler)
{
    /* Bursts cut a pause short by themselves. */
    if (sampler->plan.bursty)
        return BURSTY_PAUSE_MS * NS_PER_MS;
    uint64_t samples = sampler->events->rings[0].size / (SAMPLE_STACK_BYTES + 1024);
    uint64_t limit_ms = is_continuous(sampler) ? CONTINUOUS_PAUSE_MS : LONGEST_PAUSE_MS;
    return MAX(MIN(samples * sampler->plan.period_ns / 2, limit_ms * NS_PER_MS),
               SHORTEST_PAUSE_US * NS_PER_US);
}

/* Pauses begin short, so that the worker soon learns whether threads must be held. */
static void plan_next_drain(const struct sampler *sampler, struct schedule *schedule, uint64_t now)
{
    uint64_t pause =
        sampler->drainer.fullest_percent > 60 ? schedule->pause_ns / 2 : schedule->pause_ns * 5 / 4;
    bool among_births = now - sampler->tracker->last_birth_ns < NS_PER_SECOND;
    if (!is_continuous(sampler) && (among_births || sampler->tracker->exits_pending))
        pause = MIN(pause, PAUSE_AMONG_BIRTHS_MS * NS_PER_MS);
    schedule->pause_ns = MAX(MIN(pause, longest_pause_ns(sampler)), SHORTEST_PAUSE_US * NS_PER_US);
    schedule->drain_ns = MIN(now + schedule->pause_ns, sampler->drainer.end_ns);
}

/* Costly events wait for the start. Until then it is enough to follow forks and mappings. */
static bool attaches_late(const struct sampler *sampler)
{
    return sampler->plan.bursty && !sampler->arguments->from_exec;
}

static struct error *start(struct sampler *sampler, struct schedule *schedule)
{
    sampler->plan = schedule->wanted;
    struct error *err = sampler->kind->prepare ? sampler->kind->prepare(sampler->kind_state) : NULL;
    if (!err && attaches_late(sampler) && !sampler->detached)
        err = sampler_reattach(sampler);
    /* Whatever came before is passed over, and must not take room from what counts. */
    drainer_drain(&sampler->drainer);
    uint64_t now = clock_monotonic_ns();
    sampler->drainer.start_ns = now;
    if (sampler->request->seconds > 0)
        sampler->drainer.end_ns = now + (uint64_t)(sampler->request->seconds * NS_PER_SECOND);
    queue_put(sampler->queue, FEED_START, &(struct feed_start){ now, sampler->weight_per_count },
              sizeof(struct feed_start), sampler->scope.description);
    queue_publish(sampler->queue);
    schedule->at_start = events_totals(sampler->events);
    schedule->started = sampler->worker_ready = true;
    schedule->pause_ns = 0;
    schedule->drain_ns = now;
    if (sampler->kind->start)
        sampler->kind->start(sampler->kind_state, now);
    scheduling_set_niceness(sampler->worker, 0);
    return err;
}

/* Events for each thread reach new processes by inheritance; the others must be looked for. */
static struct error *search(struct sampler *sampler, struct schedule *schedule, uint64_t now)
{
    if (sampler->scope.per_cpu || sampler->scope.named.count || sampler->detached ||
        now < schedule->search_ns)
        return NULL;
    events_close_finished(sampler->events);
    uint64_t before = sampler_cpu_ns();
    TRY(sampler_attach(sampler));
    uint64_t cost = sampler_cpu_ns() - before;
    schedule->search_ns = now + MAX(cost * SEARCH_ONE_IN, SHORTEST_SEARCH_PAUSE_MS * NS_PER_MS);
    return NULL;
}

static bool target_has_exited(const struct sampler *sampler)
{
    return sampler->scope.named.count &&
           (!sampler->tracker->admitted_count || sampler->tracker->named_thread_exited);
}

static bool is_hasty(const struct sampler *sampler)
{
    return sampler->hold_slots->reads_memory || !sampler->kind->has_rate;
}

/* The worker writes each second of the wall clock out once it hears that it has passed. */
static uint64_t next_progress_ns(const struct sampler *sampler, uint64_t now)
{
    if (is_hasty(sampler) && !is_continuous(sampler))
        return now + HASTY_PROGRESS_MS * NS_PER_MS;
    return clock_next_boundary(sampler->drainer.drained_ns, NS_PER_SECOND) + NS_PER_MS;
}

static struct error *drain(struct sampler *sampler, struct schedule *schedule, uint64_t now)
{
    struct drainer *drainer = &sampler->drainer;
    drainer_drain(drainer);
    tracker_sweep(sampler->tracker, drainer->drained_ns);
    AUTO(free) char *unanswered = take(&sampler->tracker->files.unanswered);
    if (unanswered)
        queue_note(sampler->queue,
                   "The file system of %.300s does not answer, so frames in it have no names, and "
                   "stacks end there.",
                   unanswered);
    /* The worker would ask for this too, but may be busy reading symbols for a while. */
    if (drainer->met_deep_stack && !sampler->hold_slots->deep_bytes) {
        sampler->hold_slots->deep_bytes = HOLD_SLOTS_FIRST_DEEP_BYTES;
        sampler_hold(sampler);
    }
    uint64_t tick_ns = UINT64_MAX;
    if (schedule->started && sampler->kind->tick && now < drainer->end_ns)
        TRY(sampler->kind->tick(sampler->kind_state, clock_monotonic_ns(), &tick_ns));
    if (schedule->started && now >= schedule->progress_ns) {
        struct feed_progress progress = { MIN(drainer->drained_ns, drainer->end_ns),
                                          drainer_lost(drainer) };
        queue_put(sampler->queue, FEED_PROGRESS, &progress, sizeof(progress), NULL);
        schedule->progress_ns = next_progress_ns(sampler, now);
    }
    /* The first samples show whether threads must be held, and a new runtime may be starting. */
    uint64_t settled_ns =
        MAX(drainer->start_ns, sampler->tracker->last_birth_ns) + SETTLING_MS * NS_PER_MS;
    if (!schedule->started || now < settled_ns ||
        !queue_can_wait(sampler->queue, is_hasty(sampler) ? HASTY_BATCH_BYTES : BATCH_BYTES))
        queue_publish(sampler->queue);
    plan_next_drain(sampler, schedule, now);
    schedule->drain_ns = MIN(schedule->drain_ns, tick_ns);
    schedule->stopping |= now >= drainer->end_ns || target_has_exited(sampler);
    if (schedule->started && !schedule->stopping) {
        TRY(sampler_keep_budget(sampler, now));
        TRY(sampler_follow_cpus(sampler, now));
    }
    schedule->stopping |= sampler_wants_renewal(sampler, now);
    return schedule->stopping ? NULL : search(sampler, schedule, now);
}

static struct error *wait_for_work(struct sampler *sampler, struct schedule *schedule)
{
    struct pollfd *waits = schedule->waits;
    /* Holders take the rings' wake-ups once they run, and pass on those that matter. */
    size_t rings =
        sampler->plan.bursty && !sampler->drainer.holders ? sampler->events->ring_count : 0;
    waits[0] = (struct pollfd){ sampler->calls, POLLIN, 0 };
    waits[1] = (struct pollfd){ schedule->signals, POLLIN, 0 };
    waits[2] = (struct pollfd){ sampler->wake, POLLIN, 0 };
    waits[3] = (struct pollfd){ STDOUT_FILENO, 0, 0 };
    waits[4] = (struct pollfd){ monitor_socket(), 0, 0 };
    for (size_t i = 0; i < rings; i++)
        waits[OWN_WAITS + i] = (struct pollfd){ sampler->events->rings[i].fd, POLLIN, 0 };
    uint64_t now = clock_monotonic_ns();
    struct timespec timeout = clock_timespec(MAX(schedule->drain_ns, now) - now);
    ppoll(waits, OWN_WAITS + rings, &timeout, NULL);
    for (size_t i = 0; i < rings; i++)
        schedule->drain_ns = waits[OWN_WAITS + i].revents ? now : schedule->drain_ns;
    eventfd_t ignored;
    if (waits[2].revents && eventfd_read(sampler->wake, &ignored) == 0)
        schedule->drain_ns = now;
    schedule->stopping |= waits[1].revents || waits[3].revents;
    if (waits[4].revents)
        return error_new(ERROR_FAILED, "the job's " MONITOR_PROGRAM " died");
    if (waits[0].revents && !sampler_serve(sampler))
        return error_new(ERROR_FAILED, "the collector's worker stopped answering");
    return NULL;
}

static void explain_losses(const struct sampler *sampler)
{
    const struct drainer *drainer = &sampler->drainer;
    if (drainer->lost.in_rings)
        queue_note(sampler->queue, "%s%" PRIu64 " samples were lost to full ring buffers%s.",
                   drainer->lost.records > drainer->lost.in_rings ? "About " : "",
                   drainer->lost.in_rings,
                   sampler->request->period ? "; raise period="
                   : sampler->plan.bursty   ? ", in a burst of events"
                                            : "; lower hz=");
    if (drainer->lost.in_queue)
        queue_note(sampler->queue,
                   "%" PRIu64 " samples were lost because unwinding fell behind; lower hz=.",
                   drainer->lost.in_queue);
    if (drainer->lost.throttled)
        queue_note(sampler->queue,
                   "The kernel withheld about %" PRIu64 " samples; keep hz= below "
                   "kernel.perf_event_max_sample_rate.",
                   drainer->lost.throttled);
    if (drainer->foreign)
        queue_note(sampler->queue,
                   "%" PRIu64 " samples fell outside the collector's PID namespace and are left "
                   "out; run it in the host's.",
                   drainer->foreign);
    if (sampler->tracker->uncleared)
        queue_note(sampler->queue,
                   "%" PRIu64 " samples are left out because their processes ended before they "
                   "could be checked against the agent's deny list.",
                   sampler->tracker->uncleared);
    if (sampler->tracker->podless)
        queue_note(sampler->queue,
                   "%" PRIu64 " samples are left out because their pod was not known, as it had "
                   "only just started or their process had ended. Some may be the target's.",
                   sampler->tracker->podless);
    if (sampler->tracker->files.short_of_descriptors)
        queue_note(sampler->queue, "Some mapped files could not be kept open, so their frames are "
                                   "unnamed; raise the limit on open files (ulimit -Hn).");
}

/* Each thread has one for each CPU. */
static uint64_t inherited_counters(const struct sampler *sampler)
{
    uint64_t threads = 0;
    MAP_EACH (entry, &sampler->tracker->processes) {
        const struct tracked_process *process = entry->value.pointer;
        struct process_facts facts;
        if (process->admitted && !process->exit_ns && procfs_stat(process->pid, &facts))
            threads += facts.threads;
    }
    return threads * sampler->events->ring_count;
}

static void finish(struct sampler *sampler, const struct schedule *schedule,
                   const struct error *err)
{
    struct drainer *drainer = &sampler->drainer;
    drainer->end_ns = MIN(drainer->end_ns, clock_monotonic_ns());
    events_disable(sampler->events);
    struct event_totals totals = events_totals(sampler->events);
    if (drainer->holders)
        holders_stop(drainer->holders);
    drainer_finish(drainer);
    if (schedule->started && sampler->kind->finish)
        sampler->kind->finish(sampler->kind_state, drainer->end_ns);
    /* The kernel reports a loss with the next record, and there will be none. */
    uint64_t lost_records = totals.lost - schedule->at_start.lost;
    drainer_lose_records(drainer, lost_records - MIN(drainer->lost.records, lost_records));
    explain_losses(sampler);
    if (target_has_exited(sampler) && !sampler->arguments->from_exec)
        queue_note(sampler->queue, "The target ended after %.1f s.",
                   (double)(drainer->end_ns - drainer->start_ns) / NS_PER_SECOND);

    bool comparable = sampler->kind->adds_up && !sampler->scope.per_cpu && !sampler->scope.comm &&
                      sampler->plan.stacks == STACKS_BOTH && sampler->events->kernel_allowed &&
                      !sampler->tracker->counts_strangers;
    uint64_t counted = totals.counted - schedule->at_start.counted;
    /* The kernel swaps a parent's counters with its child's, so a child that exits can take what
     * the parent had towards its next sample. */
    uint64_t counters =
        comparable ? MAX(totals.counters, inherited_counters(sampler)) + drainer->exits : 0;
    struct feed_end end = { { drainer->end_ns, drainer_lost(drainer) },
                            comparable ? counted - MIN(drainer->weight_after_end, counted) : 0,
                            counters,
                            err ? err->kind : ERROR_FAILED };
    queue_put(sampler->queue, FEED_END, &end, offsetof(struct feed_end, failure),
              err ? err->message : "");
    queue_publish(sampler->queue);
}

struct error *sampler_sample(struct sampler *sampler)
{
    sigset_t stop_signals;
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGINT);
    sigaddset(&stop_signals, SIGTERM);
    AUTO(close) int signals = signalfd(-1, &stop_signals, SFD_CLOEXEC);
    if (signals < 0)
        return error_errno("cannot watch for signals");
    AUTO(free)
    struct pollfd *waits = xcalloc(OWN_WAITS + sampler->events->ring_count, sizeof(*waits));
    struct event_plan wanted = sampler->plan;
    if (attaches_late(sampler)) {
        sampler->plan.source_count = 0;
        plan_add(&sampler->plan, source_silent());
    }
    TRY(sampler_attach(sampler));
    queue_put(sampler->queue, FEED_PREPARED, NULL, 0, NULL);

    struct schedule schedule = { .signals = signals,
                                 .waits = waits,
                                 .wanted = wanted,
                                 .start_by_ns =
                                     clock_monotonic_ns() + READY_PATIENCE_MS * NS_PER_MS };
    if (sampler->kind->probe) {
        schedule.start_by_ns = UINT64_MAX;
        scheduling_set_niceness(sampler->worker, 0);
    }
    AUTO(error_free) struct error *err = NULL;
    while (!err && !(schedule.started && schedule.stopping)) {
        uint64_t now = clock_monotonic_ns();
        if (!schedule.started &&
            (sampler->worker_ready || schedule.stopping || now >= schedule.start_by_ns))
            err = start(sampler, &schedule);
        else if (now >= schedule.drain_ns)
            err = drain(sampler, &schedule, now);
        else
            err = wait_for_work(sampler, &schedule);
    }
    finish(sampler, &schedule, err);
    return NULL;
}
