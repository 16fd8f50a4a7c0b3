#include "kinds/calls/call_bursts.h"

#include "base/clock.h"
#include "sampler/budget_control.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    BURST_COST_US = 2000,
    MOST_COST_US = 6000, /* at which a burst is cut short */
    SHORTEST_BURST_US = 500,
    LONGEST_BURST_MS = 200,
    LONGEST_WAIT_MS = 1000, /* for calls that began in a burst */
    LEAST_PAUSE_MS = 10,
    CHECK_US = 1000,
    LAST_CALL_US = 200,
    CALM_MS = 2000,
    STACKS_IN_BURST = 60,
};

void call_bursts_init(struct call_bursts *bursts, struct call_bursts_setup setup)
{
    const struct request *request = setup.sampler->request;
    /* period= is a choice of what to take, whatever it costs. */
    bool unlimited = request->period && !request_has(request, KEY_OVERHEAD);
    *bursts = (struct call_bursts){ setup, source_silent(),
                                    .overhead = overhead_of(unlimited ? 1 : request->overhead) };
}

void call_bursts_release(struct call_bursts *bursts)
{
    call_rate_release(&bursts->rate);
}

void call_bursts_spend(struct call_bursts *bursts, const struct sample *sample, uint64_t cost_ns)
{
    bursts->cost_ns += cost_ns;
    bursts->last_record_ns = sample->time_ns;
    if (bursts->stage == CALLS_EXACT)
        overhead_spend(&bursts->overhead, sample->time_ns, cost_ns);
    else if (call_bursts_wants(bursts, sample->time_ns))
        call_rate_spend(&bursts->rate, sample, cost_ns);
}

void call_bursts_count(struct call_bursts *bursts, const struct sample *sample, bool in_proc_io)
{
    bursts->calls++;
    if (bursts->stage == CALLS_BURST)
        call_rate_count(&bursts->rate, sample, in_proc_io);
}

void call_bursts_follow(struct call_bursts *bursts, const struct ring_record *record)
{
    if (record->header.type == PERF_RECORD_LOST && bursts->stage == CALLS_BURST)
        bursts->until_ns = MIN(bursts->until_ns, MAX(bursts->last_record_ns, bursts->from_ns + 1));
}

static void repeat(struct call_bursts *bursts, double times)
{
    bursts->setup.repeat(bursts->setup.state, times);
    bursts->all_calls += (double)bursts->calls * times;
}

/* Lets the latest burst stand for so much time too. */
static void cover(struct call_bursts *bursts, uint64_t span_ns)
{
    repeat(bursts, bursts->unslowed_ns > 0 ? (double)span_ns / bursts->unslowed_ns : 0);
    bursts->estimated_ns += span_ns;
}

static struct error *attach_pause(struct call_bursts *bursts)
{
    struct sampler *sampler = bursts->setup.sampler;
    sampler->plan.source_count = 0;
    plan_add(&sampler->plan, bursts->between);
    TRY(sampler_reattach(sampler));
    drainer_drain(&sampler->drainer);
    bursts->stage = CALLS_PAUSE;
    return NULL;
}

static struct error *leave_exact(struct call_bursts *bursts, uint64_t now)
{
    struct sampler *sampler = bursts->setup.sampler;
    bursts->plan = sampler->plan;
    sampler->drainer.losses_are_estimated = true;
    TRY(attach_pause(bursts));
    bursts->setup.reset(bursts->setup.state, true);
    /* Records are lost in the flood, so the time since the last one is estimated too. */
    bursts->from_ns = bursts->until_ns = MIN(sampler->events->retired_ns, bursts->last_record_ns);
    bursts->length_ns = BURST_COST_US * NS_PER_US;
    bursts->calls = bursts->cost_ns ? bursts->calls * bursts->length_ns / bursts->cost_ns : 0;
    bursts->unslowed_ns = -1;
    bursts->calm_ns = 0;
    bursts->due_ns = now + LEAST_PAUSE_MS * NS_PER_MS;
    return NULL;
}

/* Odd and changing, so that it does not fall into step with a loop. */
static uint64_t stack_period(struct call_bursts *bursts)
{
    const struct sampler *sampler = bursts->setup.sampler;
    uint64_t stacks =
        STACKS_IN_BURST * OVERHEAD_STACK_NS / overhead_stack_ns(sampler->events->held);
    double period =
        (double)bursts->calls / (double)stacks * (1 + erand48(bursts->overhead.random) / 2);
    return (uint64_t)period | 1;
}

/* For how long the collector has kept the target off the CPU. That is known only if there is one.
 */
static uint64_t displaced_ns(const struct call_bursts *bursts)
{
    struct sampler *sampler = bursts->setup.sampler;
    return cpus_count_online(&sampler->cpus) > 1
               ? 0
               : sampler_cpu_ns() + sampler_worker_cpu_ns(sampler);
}

static bool is_short(const struct call_bursts *bursts)
{
    return bursts->length_ns <= MOST_COST_US * NS_PER_US;
}

static struct error *begin_burst(struct call_bursts *bursts, uint64_t now)
{
    struct sampler *sampler = bursts->setup.sampler;
    uint64_t period = stack_period(bursts), paused_ns = now - MIN(bursts->until_ns, now);
    call_rate_end_pause(&bursts->rate);
    /* The first has no burst before it. */
    uint64_t covered_ns = bursts->unslowed_ns < 0 ? 0 : paused_ns / 2;
    cover(bursts, covered_ns);
    bursts->setup.reset(bursts->setup.state, true);
    bursts->due_ns = bursts->until_ns + covered_ns;

    sampler->plan = bursts->plan;
    sampler->plan.sources[0].hz = 0;
    sampler->plan.sources[0].period = period;
    TRY(sampler_reattach(sampler));
    bursts->stage = CALLS_BURST;
    bursts->cost_ns = bursts->calls = 0;
    bursts->from_ns = sampler->events->retired_ns;
    bursts->until_ns = bursts->from_ns + bursts->length_ns;
    bursts->setup_ns = bursts->from_ns - now;
    bursts->displaced_ns = displaced_ns(bursts);
    return NULL;
}

/* `due_ns` is where the part of the pause begins that no burst stands for yet. */
static void weigh_burst(struct call_bursts *bursts, uint64_t end_ns)
{
    bursts->until_ns = MAX(MIN(bursts->until_ns, end_ns), bursts->from_ns + 1);
    uint64_t length_ns = bursts->until_ns - bursts->from_ns;
    length_ns -= MIN(bursts->displaced_ns, length_ns / 4 * 3);
    bursts->unslowed_ns = call_rate_end_burst(&bursts->rate, length_ns);
    repeat(bursts, 1);
    bursts->taken_calls += bursts->calls;
    cover(bursts, bursts->from_ns - MIN(bursts->due_ns, bursts->from_ns));
}

static struct error *end_burst(struct call_bursts *bursts)
{
    struct sampler *sampler = bursts->setup.sampler;
    uint64_t own_ns = sampler_cpu_ns();
    /* In a short one the collector has slept, and its work came afterwards. */
    bursts->displaced_ns = is_short(bursts) ? 0 : displaced_ns(bursts) - bursts->displaced_ns;
    TRY(attach_pause(bursts));
    uint64_t now = clock_monotonic_ns(), ended_ns = sampler->events->retired_ns;
    weigh_burst(bursts, ended_ns);

    double load = (double)bursts->cost_ns / (double)MAX(ended_ns - bursts->from_ns, 1);
    double calls_a_ns = (double)bursts->calls / bursts->unslowed_ns;
    double dormant = MIN(calls_a_ns * (double)bursts->setup.dormant_ns, 1);
    /* With many threads, those that have their events already pay while the others get theirs. */
    uint64_t cost_ns = bursts->cost_ns + sampler_cpu_ns() - own_ns +
                       (uint64_t)(dormant * (double)(bursts->setup_ns + now - ended_ns));
    bursts->overhead.slowdown = sampler->budget.slowdown;
    uint64_t pause_ns = overhead_pause_ns(&bursts->overhead, cost_ns, LEAST_PAUSE_MS * NS_PER_MS);
    bursts->due_ns = now + pause_ns;

    bool calm =
        2 * load * NS_PER_SECOND < (double)overhead_allowed_ns(&bursts->overhead, NS_PER_SECOND);
    bursts->calm_ns = calm ? bursts->calm_ns + bursts->due_ns - bursts->from_ns : 0;
    double length_ns =
        MIN(BURST_COST_US * NS_PER_US / MAX(load, 1e-6), 2.0 * (double)bursts->length_ns);
    bursts->length_ns =
        MIN(MAX((uint64_t)length_ns, SHORTEST_BURST_US * NS_PER_US), LONGEST_BURST_MS * NS_PER_MS);
    sampler_report_slowdown(sampler, bursts->all_calls / (double)MAX(bursts->taken_calls, 1));
    return NULL;
}

static struct error *return_to_exact(struct call_bursts *bursts)
{
    struct sampler *sampler = bursts->setup.sampler;
    sampler->plan = bursts->plan;
    TRY(sampler_reattach(sampler));
    cover(bursts, sampler->events->retired_ns - bursts->until_ns);
    bursts->setup.reset(bursts->setup.state, false);
    bursts->stage = CALLS_EXACT;
    sampler->drainer.losses_are_estimated = false;
    bursts->overhead.paid_until_ns = bursts->cost_ns = bursts->calls = 0;
    sampler_report_slowdown(sampler, 1);
    return NULL;
}

static bool burst_is_over(const struct call_bursts *bursts, uint64_t now)
{
    const struct call_bursts_setup *setup = &bursts->setup;
    bool waits = setup->is_waiting && setup->is_waiting(setup->state) &&
                 now < bursts->until_ns + LONGEST_WAIT_MS * NS_PER_MS;
    return bursts->cost_ns >= MOST_COST_US * NS_PER_US || (now >= bursts->until_ns && !waits);
}

/* On a busy CPU, waking lengthens the call that it interrupts. So a burst that is too short to cost
 * much is left alone until its last call has most likely returned. */
static uint64_t next_check_ns(const struct call_bursts *bursts, uint64_t now)
{
    uint64_t check_ns = clock_monotonic_ns() + CHECK_US * NS_PER_US;
    uint64_t end_ns = bursts->until_ns + LAST_CALL_US * NS_PER_US;
    if (now >= bursts->until_ns)
        return check_ns;
    return is_short(bursts) ? end_ns : MIN(check_ns, end_ns);
}

struct error *call_bursts_tick(struct call_bursts *bursts, uint64_t now, uint64_t *next_ns)
{
    bursts->overhead.slowdown = bursts->setup.sampler->budget.slowdown;
    if (bursts->stage == CALLS_EXACT && overhead_is_exceeded(&bursts->overhead, now))
        TRY(leave_exact(bursts, now));
    else if (bursts->stage == CALLS_BURST && burst_is_over(bursts, now))
        TRY(end_burst(bursts));
    else if (bursts->stage == CALLS_PAUSE && now >= bursts->due_ns)
        TRY(bursts->calm_ns >= CALM_MS * NS_PER_MS ? return_to_exact(bursts)
                                                   : begin_burst(bursts, now));
    if (bursts->stage == CALLS_PAUSE)
        *next_ns = MIN(*next_ns, bursts->due_ns);
    if (bursts->stage == CALLS_BURST)
        *next_ns = MIN(*next_ns, next_check_ns(bursts, now));
    return NULL;
}

void call_bursts_finish(struct call_bursts *bursts, uint64_t end_ns)
{
    const struct sampler *sampler = bursts->setup.sampler;
    bursts->displaced_ns = 0;
    if (bursts->stage == CALLS_BURST && end_ns > bursts->from_ns)
        weigh_burst(bursts, end_ns);
    if (bursts->stage != CALLS_EXACT)
        cover(bursts, end_ns - MIN(bursts->until_ns, end_ns));
    if (bursts->estimated_ns)
        queue_note(sampler->queue,
                   "The figures are estimates for %.1f of the %.1f s: following every call would "
                   "have slowed the target by more than overhead=%g%%, so %" PRIu64
                   " were taken in short bursts. overhead=100%% takes every one.",
                   (double)bursts->estimated_ns / NS_PER_SECOND,
                   (double)(end_ns - sampler->drainer.start_ns) / NS_PER_SECOND,
                   bursts->overhead.share * 100, bursts->taken_calls);
}
