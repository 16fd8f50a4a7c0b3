#include "kinds/cpu/clock_bursts.h"

#include "base/clock.h"
#include "kinds/waits/thread_files.h"

#include <math.h>
#include <sys/param.h>

enum {
    ONE_IN = 16, /* of the time */
    BURST_US = 3000,
    SHORTEST_PERIOD_US = 5000, /* of the job's own: a burst of a faster one would fill the rings */
    REVIEW_MS = 250,
    /* Each burst takes two calls for each event, and each review one for each process. */
    MOST_EVENTS = 512,
    MOST_PROCESSES = 64,
    LONGEST_SWITCHING_US = 1000,
    PRIOR_PERIODS = 50,
};

#define MOST_CORRECTION 1.5
#define KEPT_EACH_REVIEW 0.98

void clock_bursts_plan(const struct clock_bursts *bursts)
{
    struct event_plan *plan = &bursts->sampler->plan;
    struct event_source clock = source_cpu_clock(plan->period_ns);
    plan->source_count = 0;
    if (bursts->is_active)
        plan_add(plan, source_silent());
    clock.one_in = bursts->is_active ? ONE_IN : 0;
    /* The count is of both modes, so it says nothing of the time in one. */
    clock.reports_exits = !bursts->is_active && plan->stacks == STACKS_BOTH;
    plan_add(plan, clock);
}

bool clock_bursts_sample(struct clock_bursts *bursts, const struct taken *taken)
{
    struct sample *sample = &taken->data->sample;
    bool is_of_burst = taken->event->source > 0;
    sample->weight = is_of_burst ? taken->event->period : sample->weight;
    bursts->sampled_ns += sample->weight;
    size_t at = 0;
    while (at < bursts->watched_count && bursts->watched[at].tid != sample->tid)
        at++;
    if (at == bursts->watched_count && at < CLOCK_BURSTS_WATCHED)
        bursts->watched[bursts->watched_count++] =
            (struct switching_thread){ sample->pid, .tid = sample->tid };
    return is_of_burst;
}

static bool are_possible(const struct clock_bursts *bursts)
{
    const struct sampler *sampler = bursts->sampler;
    /* Events for whole CPUs cost a switch nothing. */
    bool costs = !sampler->scope.per_cpu || sampler->scope.cgroup.directory;
    return costs && !bursts->is_ruled_out && sampler->request->overhead < 1 &&
           sampler->plan.period_ns >= SHORTEST_PERIOD_US * NS_PER_US &&
           sampler->events->open.count <= MOST_EVENTS &&
           sampler->tracker->admitted_count <= MOST_PROCESSES;
}

/* The share by which a clock that is always on slows the target; or -1 if that is not known yet.
 * Threads that have not run are forgotten. */
static double measure_cost(struct clock_bursts *bursts, uint64_t span_ns)
{
    uint64_t ran_ns = 0, arrivals = 0;
    size_t kept = 0;
    for (size_t i = 0; i < bursts->watched_count; i++) {
        struct switching_thread thread = bursts->watched[i];
        AUTO(thread_files_close) struct thread_files files = { thread.pid, .tid = thread.tid };
        struct schedstat now;
        if (!thread_files_schedstat(&files, &now) || now.ran_ns <= thread.ran_ns)
            continue;
        ran_ns += thread.ran_ns ? now.ran_ns - thread.ran_ns : 0;
        arrivals += thread.ran_ns ? now.arrivals - thread.arrivals : 0;
        bursts->watched[kept++] =
            (struct switching_thread){ thread.pid, thread.tid, now.ran_ns, now.arrivals };
    }
    bursts->watched_count = kept;
    if (!ran_ns)
        return bursts->sampled_ns ? -1 : 0;
    double busy_part = fmin((double)MAX(bursts->sampled_ns, ran_ns) / (double)span_ns, 1);
    return (double)(arrivals * OVERHEAD_SWITCH_NS) / (double)ran_ns * busy_part;
}

/* The CPU time that the target's processes have used since the last call. */
static uint64_t take_process_time(struct clock_bursts *bursts)
{
    struct map readings = { 0 };
    uint64_t used_ns = 0;
    MAP_EACH (entry, &bursts->sampler->tracker->processes) {
        const struct tracked_process *process =
            tracker_find(bursts->sampler->tracker, (pid_t)entry->key);
        if (!process || !scope_wants_name(&bursts->sampler->scope, process->comm))
            continue;
        uint64_t now_ns = clock_process_cpu_ns(process->pid);
        used_ns += now_ns - MIN(map_number(&bursts->process_ns, process->pid) ?: now_ns, now_ns);
        map_set_number(&readings, process->pid, now_ns);
    }
    map_release(&bursts->process_ns);
    bursts->process_ns = readings;
    return used_ns;
}

static void correct_pauses(struct clock_bursts *bursts, bool had_births)
{
    const struct sampler *sampler = bursts->sampler;
    uint64_t used_ns = take_process_time(bursts);
    /* In these cases the processes' clocks and the samples do not count the same time. */
    if (had_births || sampler->scope.only_tid || sampler->plan.stacks != STACKS_BOTH ||
        !sampler->events->kernel_allowed)
        return;
    bursts->seen_ns =
        bursts->seen_ns * KEPT_EACH_REVIEW + (double)bursts->sampled_ns * bursts->pause_factor;
    bursts->true_ns = bursts->true_ns * KEPT_EACH_REVIEW + (double)used_ns;
    double prior_ns = (double)(PRIOR_PERIODS * sampler->plan.period_ns);
    double factor = (bursts->seen_ns + prior_ns) / (bursts->true_ns + prior_ns);
    bursts->pause_factor = fmin(fmax(factor, 1 / MOST_CORRECTION), MOST_CORRECTION);
}

static struct error *set_active(struct clock_bursts *bursts, bool is_active, uint64_t now)
{
    bursts->is_active = is_active;
    clock_bursts_plan(bursts);
    TRY(sampler_reattach(bursts->sampler));
    bursts->earlier_ns += is_active ? 0 : now - bursts->since_ns;
    bursts->since_ns = bursts->paid_until_ns = bursts->due_ns = now;
    bursts->on_since_ns = 0;
    bursts->pause_factor = bursts->pause_factor ?: 1;
    bursts->random[1] = now >> 16;
    bursts->random[2] = now;
    take_process_time(bursts);
    return NULL;
}

static struct error *review(struct clock_bursts *bursts, uint64_t now)
{
    const struct sampler *sampler = bursts->sampler;
    bool had_births = sampler->tracker->last_birth_ns >= bursts->reviewed_ns;
    double cost = are_possible(bursts) ? measure_cost(bursts, now - bursts->reviewed_ns) : 0;
    if (bursts->is_active)
        correct_pauses(bursts, had_births);
    bursts->reviewed_ns = now;
    bursts->sampled_ns = 0;
    double allowed = sampler->request->overhead;
    bool changes =
        bursts->is_active ? cost >= 0 && cost < allowed / 3 : cost > allowed && !had_births;
    return changes ? set_active(bursts, !bursts->is_active, now) : NULL;
}

/* Returns about when it took effect. */
static uint64_t switch_clock(struct clock_bursts *bursts, bool on)
{
    uint64_t began_ns = clock_monotonic_ns(), cpu_ns = clock_thread_cpu_ns();
    events_switch_bursts(bursts->sampler->events, on);
    /* Each thread that has inherited an event adds to this. */
    bursts->is_ruled_out |= clock_thread_cpu_ns() - cpu_ns > LONGEST_SWITCHING_US * NS_PER_US;
    return (began_ns + clock_monotonic_ns()) / 2;
}

static void end_burst(struct clock_bursts *bursts)
{
    uint64_t length_ns = switch_clock(bursts, false) - bursts->on_since_ns;
    bursts->on_since_ns = 0;
    double cycle = ONE_IN * bursts->pause_factor;
    bursts->paid_until_ns += (uint64_t)((double)length_ns * cycle);
    /* Anywhere in its own cycle, so that it cannot keep step with the target. */
    bursts->due_ns = bursts->paid_until_ns +
                     (uint64_t)(erand48(bursts->random) * (cycle - 1) * BURST_US * NS_PER_US);
}

struct error *clock_bursts_tick(struct clock_bursts *bursts, uint64_t now, uint64_t *next_ns)
{
    if (bursts->on_since_ns && now >= bursts->due_ns)
        end_burst(bursts);
    /* Nobody waits for a continuous job, and it is to be cheap. */
    uint64_t pause_ms = REVIEW_MS * (bursts->sampler->arguments->budget.renewable ? 8ULL : 1);
    if (!bursts->on_since_ns && now >= bursts->reviewed_ns + pause_ms * NS_PER_MS)
        TRY(review(bursts, now));
    if (!bursts->is_active)
        return NULL;
    if (!bursts->on_since_ns && now >= bursts->due_ns) {
        bursts->on_since_ns = switch_clock(bursts, true);
        bursts->due_ns = bursts->on_since_ns + BURST_US * NS_PER_US;
    }
    *next_ns = MIN(*next_ns, bursts->due_ns);
    return NULL;
}

void clock_bursts_finish(const struct clock_bursts *bursts, uint64_t end_ns)
{
    const struct sampler *sampler = bursts->sampler;
    uint64_t active_ns =
        bursts->earlier_ns + (bursts->is_active ? end_ns - MIN(bursts->since_ns, end_ns) : 0);
    if (active_ns)
        queue_note(sampler->queue,
                   "For %.1f of the %.1f s the samples were taken in short bursts, as the target "
                   "switches too often for a steady clock. The total is an estimate, and work that "
                   "comes seldom needs a longer job. overhead=100%% samples steadily.",
                   (double)active_ns / NS_PER_SECOND,
                   (double)(end_ns - sampler->drainer.start_ns) / NS_PER_SECOND);
}

void clock_bursts_release(struct clock_bursts *bursts)
{
    map_release(&bursts->process_ns);
}
