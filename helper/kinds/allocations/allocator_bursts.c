#include "kinds/allocations/allocator_bursts.h"

#include "base/clock.h"
#include "sampler/budget_control.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

/* Of a burst, when frees are awaited. The rest gives its last temporaries time to be freed. */
#define COUNTED_PART 0.7

/* Probes also fire, unrecorded, while they are set and taken off. But much of a long wait for that
 * is the kernel's, before the first is set. So it is taken to cost at most this times the burst. */
#define MOST_UNSEEN_COST 1.5

enum {
    BURST_COST_US = 4000,
    MOST_COST_US = 8000, /* at which a burst is cut short */
    SHORTEST_BURST_US = 500,
    LONGEST_BURST_MS = 200,
    LEAST_PAUSE_MS = 10,
    LAST_PAUSE_MS = 30, /* between the last burst and the job's end */
    CALM_MS = 2000,
    NOTED_UNCOVERED_PERCENT = 15,
};

void allocator_bursts_spend(struct allocator_bursts *bursts, uint64_t time_ns, uint64_t cost_ns)
{
    bursts->cost_ns += cost_ns;
    bursts->last_record_ns = time_ns;
    if (bursts->stage == ALLOCATOR_EXACT)
        overhead_spend(&bursts->overhead, time_ns, cost_ns);
}

void allocator_bursts_follow(struct allocator_bursts *bursts, const struct ring_record *record)
{
    uint64_t time_ns = record->by.time_ns;
    bool is_lost = record->header.type == PERF_RECORD_LOST;
    if (record->header.type == PERF_RECORD_EXIT) {
        thread_times_forget(&bursts->times, (pid_t)record->by.tid);
        allocator_calls_forget_thread(bursts->calls, (pid_t)record->by.tid);
    }
    if (is_lost && bursts->stage == ALLOCATOR_EXACT)
        allocator_calls_interrupt(bursts->calls, time_ns);
    if (bursts->stage != ALLOCATOR_BURST)
        return;
    if (is_lost)
        bursts->until_ns =
            MIN(bursts->until_ns, MAX(bursts->last_record_ns, bursts->clock.from_ns));
    bool leaves = record->header.type == PERF_RECORD_EXIT ||
                  record->header.misc & PERF_RECORD_MISC_SWITCH_OUT;
    if ((ring_is_switch(record) || record->header.type == PERF_RECORD_EXIT) &&
        time_ns < bursts->until_ns)
        burst_clock_disturb(&bursts->clock,
                            (struct moment){ record->by.pid, record->by.tid, time_ns }, leaves,
                            !leaves);
}

/* The records that the old events have left are handled as of the old stage. */
static struct error *attach_as(struct allocator_bursts *bursts, enum allocator_stage stage)
{
    TRY(bursts->attach(bursts->context, stage));
    if (stage == ALLOCATOR_PAUSE)
        drainer_drain(&bursts->sampler->drainer);
    bursts->stage = stage;
    return NULL;
}

static struct error *leave_exact(struct allocator_bursts *bursts)
{
    TRY(attach_as(bursts, ALLOCATOR_PAUSE));
    thread_times_take_all(&bursts->times, bursts->sampler);
    bursts->left_exact_ns = bursts->sampler->events->retired_ns;
    allocator_calls_interrupt(bursts->calls, bursts->left_exact_ns);
    bursts->length_ns = BURST_COST_US * NS_PER_US;
    bursts->calm_ns = 0;
    bursts->due_ns = clock_monotonic_ns() + LEAST_PAUSE_MS * NS_PER_MS;
    return NULL;
}

static struct error *begin_burst(struct allocator_bursts *bursts)
{
    struct tracker *tracker = bursts->sampler->tracker;
    /* For the fingerprints of those that the last burst has met. */
    MAP_EACH (entry, &bursts->clock.threads) {
        const struct timed_thread *thread = entry->value.pointer;
        const struct tracked_process *process = tracker_find(tracker, thread->pid);
        if (process && bursts->awaits_frees)
            tracker_open_memory(tracker, process);
    }
    uint64_t began_ns = clock_monotonic_ns();
    TRY(attach_as(bursts, ALLOCATOR_BURST));
    bursts->setup_ns = clock_monotonic_ns() - began_ns;
    bursts->sampler->drainer.losses_are_estimated = true;
    burst_clock_release(&bursts->clock);
    bursts->clock.from_ns = bursts->sampler->events->retired_ns;
    bursts->until_ns = bursts->clock.from_ns + bursts->length_ns;
    bursts->cost_ns = 0;
    return NULL;
}

/* A burst stands for the time before it, whose length does not depend on what it finds. */
static void weigh_burst(struct allocator_bursts *bursts, uint64_t end_ns)
{
    uint64_t from_ns = bursts->clock.from_ns;
    bursts->until_ns = MAX(MIN(bursts->until_ns, end_ns), from_ns + 1);
    burst_clock_end(&bursts->clock, bursts->until_ns);
    MAP_EACH (entry, &bursts->clock.threads) {
        struct timed_thread *thread = entry->value.pointer;
        uint64_t ran_ns = thread_times_take(&bursts->times, thread->pid, (pid_t)entry->key);
        bursts->covered_cpu_ns += ran_ns;
        thread->times = fmax(((double)ran_ns - (double)thread->slowed_ns) / thread->unslowed_ns, 1);
    }
    double part = bursts->awaits_frees ? COUNTED_PART : 1;
    uint64_t counted_ns = from_ns + (uint64_t)((double)(bursts->until_ns - from_ns) * part);
    ARRAY_EACH (event, &bursts->calls->events) {
        const struct timed_thread *thread = map_pointer(&bursts->clock.threads, event->tid);
        if (!thread || event->time_ns < from_ns || event->event > BLOCK_FREED)
            continue;
        event->times = thread->times / part;
        event->is_early = event->time_ns - from_ns < bursts->until_ns - counted_ns;
        if (event->event == BLOCK_FREED)
            continue;
        bursts->taken_calls++;
        bursts->all_calls += thread->times;
        event->times = event->time_ns <= counted_ns ? event->times : 0;
    }
    allocator_calls_interrupt(bursts->calls, bursts->until_ns);
}

static struct error *end_burst(struct allocator_bursts *bursts)
{
    struct sampler *sampler = bursts->sampler;
    uint64_t own_ns = sampler_cpu_ns();
    if (bursts->awaits_frees)
        allocator_calls_take_fingerprints(bursts->calls, bursts->clock.from_ns);
    TRY(attach_as(bursts, ALLOCATOR_PAUSE));
    sampler->drainer.losses_are_estimated = false;
    uint64_t ended_ns = sampler->events->retired_ns, from_ns = bursts->clock.from_ns;
    weigh_burst(bursts, ended_ns);

    uint64_t now = clock_monotonic_ns(), end_ns = sampler->drainer.end_ns;
    double load = (double)bursts->cost_ns / (double)MAX(ended_ns - from_ns, 1);
    double length_ns =
        fmin(BURST_COST_US * NS_PER_US / fmax(load, 1e-6), 2 * (double)bursts->length_ns);
    bursts->length_ns =
        MIN(MAX((uint64_t)length_ns, SHORTEST_BURST_US * NS_PER_US), LONGEST_BURST_MS * NS_PER_MS);
    double unseen_ns = fmin(load * (double)(bursts->setup_ns + now - ended_ns),
                            MOST_UNSEEN_COST * (double)bursts->cost_ns);
    uint64_t cost_ns = bursts->cost_ns + (uint64_t)unseen_ns + sampler_cpu_ns() - own_ns;
    bursts->due_ns =
        now + overhead_pause_ns(&bursts->overhead, cost_ns, LEAST_PAUSE_MS * NS_PER_MS);
    /* No burst will stand for the time after the last. */
    uint64_t last_ns = end_ns - bursts->length_ns - LAST_PAUSE_MS * NS_PER_MS;
    if (now + LAST_PAUSE_MS * NS_PER_MS < last_ns)
        bursts->due_ns = MIN(bursts->due_ns, last_ns);

    bool is_calm =
        2 * load * NS_PER_SECOND < (double)overhead_allowed_ns(&bursts->overhead, NS_PER_SECOND);
    bursts->calm_ns = is_calm ? bursts->calm_ns + bursts->due_ns - from_ns : 0;
    sampler_report_slowdown(sampler, bursts->all_calls / (double)MAX(bursts->taken_calls, 1));
    return NULL;
}

static struct error *return_to_exact(struct allocator_bursts *bursts)
{
    TRY(attach_as(bursts, ALLOCATOR_EXACT));
    bursts->estimated_ns += bursts->sampler->events->retired_ns - bursts->left_exact_ns;
    bursts->overhead.paid_until_ns = 0;
    sampler_report_slowdown(bursts->sampler, 1);
    return NULL;
}

struct error *allocator_bursts_suspend(struct allocator_bursts *bursts)
{
    if (bursts->stage == ALLOCATOR_BURST)
        return end_burst(bursts);
    if (bursts->stage == ALLOCATOR_PAUSE)
        return NULL;
    TRY(bursts->attach(bursts->context, ALLOCATOR_PAUSE));
    drainer_drain(&bursts->sampler->drainer);
    allocator_calls_interrupt(bursts->calls, clock_monotonic_ns());
    return NULL;
}

struct error *allocator_bursts_tick(struct allocator_bursts *bursts, uint64_t now,
                                    uint64_t *next_ns)
{
    bursts->overhead.slowdown = bursts->sampler->budget.slowdown;
    bool is_overdrawn = overhead_is_exceeded(&bursts->overhead, now);
    if (bursts->stage == ALLOCATOR_EXACT && is_overdrawn)
        TRY(leave_exact(bursts));
    else if (bursts->stage == ALLOCATOR_BURST &&
             (now >= bursts->until_ns || bursts->cost_ns >= MOST_COST_US * NS_PER_US))
        TRY(end_burst(bursts));
    else if (bursts->stage == ALLOCATOR_PAUSE && now >= bursts->due_ns)
        TRY(begin_burst(bursts));
    if (bursts->stage == ALLOCATOR_PAUSE && bursts->calm_ns >= CALM_MS * NS_PER_MS)
        TRY(return_to_exact(bursts));
    if (bursts->stage != ALLOCATOR_EXACT)
        *next_ns =
            MIN(*next_ns, bursts->stage == ALLOCATOR_PAUSE ? bursts->due_ns : bursts->until_ns);
    return NULL;
}

void allocator_bursts_finish(struct allocator_bursts *bursts, uint64_t end_ns)
{
    const struct sampler *sampler = bursts->sampler;
    if (bursts->stage == ALLOCATOR_BURST)
        weigh_burst(bursts, end_ns);
    uint64_t uncovered_ns = 0;
    if (bursts->stage != ALLOCATOR_EXACT) {
        bursts->estimated_ns += end_ns - MIN(bursts->left_exact_ns, end_ns);
        uncovered_ns = thread_times_take_all(&bursts->times, sampler);
    }
    if (bursts->estimated_ns)
        queue_note(sampler->queue,
                   "The allocator's figures are estimates for %.1f of the %.1f s: following every "
                   "call would have slowed the target by more than overhead=%g%%, so %" PRIu64
                   " allocations were taken in short bursts. A rare one may have been missed. "
                   "overhead=100%% takes every one.",
                   (double)bursts->estimated_ns / NS_PER_SECOND,
                   (double)(end_ns - sampler->drainer.start_ns) / NS_PER_SECOND,
                   sampler->request->overhead * 100, bursts->taken_calls);
    uint64_t percent = uncovered_ns * 100 / MAX(uncovered_ns + bursts->covered_cpu_ns, 1);
    if (percent >= NOTED_UNCOVERED_PERCENT && !bursts->awaits_frees)
        queue_note(sampler->queue,
                   "No burst stands for %" PRIu64 "%% of the target's CPU time, so the total is "
                   "too low; profile for longer.",
                   percent);
}

void allocator_bursts_release(struct allocator_bursts *bursts)
{
    burst_clock_release(&bursts->clock);
    map_release(&bursts->times.covered);
}
