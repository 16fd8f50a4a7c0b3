/* kind=offcpu and kind=wall: chooses between the two ways of waits/waits.h as the job goes.
 *
 * kind=offwake and kind=lock are these two with samples of wakers. The worker makes the rest of
 * the difference: see worker/blame/blame.h. */
#include "base/file.h"
#include "kinds/allowance.h"
#include "kinds/waits/following.h"
#include "kinds/waits/load.h"
#include "kinds/waits/polling.h"
#include "kinds/waits/wake_events.h"
#include "model/frame.h"

#include <inttypes.h>

enum {
    BURST_MS = 250,
    CALM_MS = 2000, /* of under half the allowance, before events are attached again */
    LONGEST_CALM_MS = 64000,
    USUAL_SNAPSHOT_US = 30,
};

struct offcpu {
    struct waits waits;
    /* One of these is set while the job runs. */
    struct following *following;
    struct polling *polling;
    struct allowance allowance;
    bool starts_detached;
    bool may_add_wakes;             /* once the worker asks */
    int keepsake;                   /* see keep_switches_on() */
    uint64_t rate, preemption_rate; /* of switches that may be followed */
    uint64_t judged_ns, calm_ns;    /* since when it has been calm, and how long it must be */
    uint64_t since_ns, polled_ns, swept_ns;
};

static struct error *plan_waits(struct sampler *sampler, bool with_cpu, void **state)
{
    struct event_plan *plan = &sampler->plan;
    struct offcpu *offcpu = *state = xmalloc(sizeof(*offcpu));
    *offcpu = (struct offcpu){
        .waits = { sampler, with_cpu, allowances_probe().kernel_mode, sampler->request->min_wait_ns,
                   .proc_scan = { sampler, .own_pid = getpid() },
                   .snapshot_ns = USUAL_SNAPSHOT_US * NS_PER_US },
        .allowance.burst_ns = BURST_MS * NS_PER_MS,
        .keepsake = -1,
        .calm_ns = CALM_MS * NS_PER_MS,
    };
    /* Without switches' stacks, the clock's show where a thread was preempted. */
    struct event_source clock = source_cpu_clock(plan->period_ns);
    clock.both_modes = true;
    clock.switches = !offcpu->waits.samples_switches;
    if (offcpu->waits.samples_switches)
        plan_add(plan, source_switches());
    if (with_cpu || !offcpu->waits.samples_switches)
        plan_add(plan, clock);
    plan->period_ns = MIN(plan->period_ns, NS_PER_SECOND / ALLOWED_PER_SECOND);
    plan->bursty = plan->samples_holders = true;
    TRY(attributes_check(plan->sources, plan));
    TRY(waits_check_kernel());
    /* Putting events on thousands of threads would cost more than the whole job may. */
    if (!sampler->request->dry_run && !plan->from_exec) {
        struct waits_load load = load_measure(&sampler->scope);
        offcpu->starts_detached = sampler->detached =
            load.switches_a_second >= (double)load_allowed_switches(&offcpu->waits, load.threads);
    }
    return NULL;
}

static struct error *plan_offcpu(struct sampler *sampler, void **state)
{
    return plan_waits(sampler, false, state);
}

static struct error *plan_wall(struct sampler *sampler, void **state)
{
    return plan_waits(sampler, true, state);
}

static struct error *add_wakes(struct waits *waits)
{
    TRY(wake_events_new(waits, &waits->wakes));
    if (wake_events_are_own(waits->wakes))
        plan_add(&waits->sampler->plan, wake_events_source(waits->wakes));
    return NULL;
}

static struct error *plan_offwake(struct sampler *sampler, void **state)
{
    TRY(plan_waits(sampler, false, state));
    struct offcpu *offcpu = *state;
    return add_wakes(&offcpu->waits);
}

/* A holder may be running, so its time on a CPU is needed too. */
static struct error *plan_lock(struct sampler *sampler, void **state)
{
    TRY(plan_waits(sampler, true, state));
    struct offcpu *offcpu = *state;
    offcpu->may_add_wakes = true;
    sampler->plan.later_sources = 1;
    return NULL;
}

static void release(void *state)
{
    struct offcpu *offcpu = state;
    wake_events_free(offcpu->waits.wakes);
    if (offcpu->keepsake >= 0)
        close(offcpu->keepsake);
    proc_scan_release(&offcpu->waits.proc_scan);
    free(offcpu->waits.scratch);
    free(offcpu);
}

static const char *describe(const void *state)
{
    const struct offcpu *offcpu = state;
    return offcpu->waits.samples_switches ? "when threads switch too often, the events are closed "
                                            "and waits are sampled by time, from /proc"
                                          : "waits are sampled by time, from /proc, as "
                                            "kernel.perf_event_paranoid hides switches' stacks";
}

static void begin(struct offcpu *offcpu, uint64_t now)
{
    struct waits *waits = &offcpu->waits;
    offcpu->allowance = (struct allowance){ .burst_ns = offcpu->allowance.burst_ns };
    offcpu->judged_ns = offcpu->since_ns = now;
    offcpu->rate = MAX(load_allowed_switches(waits, 0), 1);
    offcpu->preemption_rate = MAX(load_allowed_preemptions(waits, 0), 1);
    bool follows = waits->samples_switches && !waits->sampler->detached;
    waits->switch_flags =
        follows && waits->wakes && wake_events_are_own(waits->wakes) ? SAMPLE_OF_OWN_WAKES : 0;
    if (follows)
        offcpu->following = following_begin(waits, now);
    else
        offcpu->polling = polling_begin(waits, now);
}

static void end(struct offcpu *offcpu, uint64_t end_ns)
{
    if (offcpu->following) {
        following_end(take(&offcpu->following), end_ns);
    } else {
        polling_end(take(&offcpu->polling), end_ns);
        offcpu->polled_ns += end_ns - MIN(offcpu->since_ns, end_ns);
    }
}

static void advance(void *state, uint64_t time_ns)
{
    struct offcpu *offcpu = state;
    if (offcpu->following)
        following_advance(offcpu->following, time_ns);
}

static bool take_wake(void *state, const struct taken *taken)
{
    struct offcpu *offcpu = state;
    return wake_events_sample(offcpu->waits.wakes, taken);
}

static bool take_sample(void *state, const struct taken *taken)
{
    struct offcpu *offcpu = state;
    if (taken->event->sample_type & PERF_SAMPLE_RAW)
        return take_wake(offcpu, taken);
    return offcpu->following ? following_sample(offcpu->following, taken)
                             : polling_sample(offcpu->polling, taken);
}

static void take_record(void *state, const struct ring_record *record, struct cursor body,
                        size_t ring)
{
    struct offcpu *offcpu = state;
    if (ring_is_switch(record) && record->header.misc & PERF_RECORD_MISC_SWITCH_OUT)
        allowance_spend(&offcpu->allowance, record->by.time_ns,
                        record->header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT
                            ? offcpu->preemption_rate
                            : offcpu->rate);
    offcpu->allowance.overdrawn |= record->header.type == PERF_RECORD_LOST;
    if (offcpu->waits.wakes)
        wake_events_follow(offcpu->waits.wakes, record, body);
    if (offcpu->following)
        following_record(offcpu->following, record, body);
    else
        polling_record(offcpu->polling, record, ring);
}

/* The kernel patches its own code, stopping every CPU, when the first such event is opened and when
 * the last is closed. One of our own, never enabled, spares each burst that. */
static void keep_switches_on(struct offcpu *offcpu)
{
    struct perf_event_attr attr = attributes_silent();
    attr.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
    attr.disabled = 1;
    if (offcpu->keepsake < 0)
        offcpu->keepsake = attributes_open_own(&attr);
}

static void close_events(struct offcpu *offcpu)
{
    keep_switches_on(offcpu);
    proc_scan_lose_events(&offcpu->waits.proc_scan);
    sampler_detach(offcpu->waits.sampler);
}

static struct error *prepare(void *state)
{
    struct offcpu *offcpu = state;
    if (offcpu->starts_detached)
        close_events(offcpu);
    if (!offcpu->waits.wakes)
        return NULL;
    proc_scan_search(&offcpu->waits.proc_scan);
    return wake_events_update(offcpu->waits.wakes, NULL, clock_monotonic_ns());
}

static void start(void *state, uint64_t now)
{
    struct offcpu *offcpu = state;
    if (offcpu->starts_detached && !offcpu->waits.sampler->detached)
        close_events(offcpu);
    begin(offcpu, now);
}

static void detach(struct offcpu *offcpu)
{
    uint64_t now = MIN(clock_monotonic_ns(), offcpu->waits.sampler->drainer.end_ns);
    /* Each change of way costs time for every thread, so it must not happen again and again. */
    bool is_relapse = offcpu->polled_ns && now - offcpu->since_ns < 4 * offcpu->calm_ns;
    offcpu->calm_ns =
        is_relapse ? MIN(2 * offcpu->calm_ns, LONGEST_CALM_MS * NS_PER_MS) : CALM_MS * NS_PER_MS;
    close_events(offcpu);
    end(offcpu, now);
    begin(offcpu, now);
}

static bool is_overloaded(struct offcpu *offcpu)
{
    size_t threads = offcpu->following ? following_thread_count(offcpu->following) : 0;
    uint64_t rate = load_allowed_switches(&offcpu->waits, threads);
    offcpu->rate = MAX(rate, 1);
    offcpu->preemption_rate = MAX(load_allowed_preemptions(&offcpu->waits, threads), 1);
    return !rate || offcpu->allowance.overdrawn ||
           (offcpu->waits.wakes && wake_events_are_overdrawn(offcpu->waits.wakes)) ||
           offcpu->waits.sampler->drainer.fullest_percent > 90;
}

static bool is_calm(const struct offcpu *offcpu)
{
    struct waits_load load = polling_load(offcpu->polling);
    return 2 * load.switches_a_second <
           (double)load_allowed_switches(&offcpu->waits, 2 * load.threads);
}

static struct error *reattach(struct offcpu *offcpu)
{
    struct sampler *sampler = offcpu->waits.sampler;
    polling_end_burst(offcpu->polling);
    proc_scan_search(&offcpu->waits.proc_scan);
    TRY(sampler_reattach(sampler));
    /* Whatever changed before the events were back must be found now. */
    proc_scan_review_all(&offcpu->waits.proc_scan);
    uint64_t now = MIN(clock_monotonic_ns(), sampler->drainer.end_ns);
    end(offcpu, now);
    begin(offcpu, now);
    return NULL;
}

/* Most programs have no lock that needs them, and are spared their cost. */
static struct error *add_wanted_wakes(struct offcpu *offcpu)
{
    struct sampler *sampler = offcpu->waits.sampler;
    offcpu->may_add_wakes = false;
    AUTO(error_free)
    struct error *err = sampler->request->wakers
                            ? add_wakes(&offcpu->waits)
                            : error_new(ERROR_USAGE, "the request has wakers=no");
    sampler->hold_slots->has_wakes = !err;
    if (err)
        queue_note(sampler->queue,
                   "Some locks do not record their holders, and who releases them is not seen: %s.",
                   err->message);
    return err || sampler->detached || !wake_events_are_own(offcpu->waits.wakes)
               ? NULL
               : sampler_reattach(sampler);
}

static struct error *update_wakes(struct offcpu *offcpu, uint64_t now)
{
    if (offcpu->may_add_wakes && offcpu->waits.sampler->hold_slots->wants_wakes)
        TRY(add_wanted_wakes(offcpu));
    const struct thread_table *polled = offcpu->polling ? polling_table(offcpu->polling) : NULL;
    return offcpu->waits.wakes ? wake_events_update(offcpu->waits.wakes, polled, now) : NULL;
}

static struct error *tick(void *state, uint64_t now, uint64_t *next_ns)
{
    struct offcpu *offcpu = state;
    struct sampler *sampler = offcpu->waits.sampler;
    if (!sampler->detached && is_overloaded(offcpu))
        detach(offcpu);
    else if (sampler->detached && now >= offcpu->judged_ns + offcpu->calm_ns)
        TRY(reattach(offcpu));
    TRY(update_wakes(offcpu, now));
    if (now - offcpu->swept_ns > NS_PER_SECOND / 2) {
        if (sampler->detached && !is_calm(offcpu))
            offcpu->judged_ns = now;
        proc_scan_sweep(&offcpu->waits.proc_scan);
        offcpu->swept_ns = now;
    }
    now = MIN(clock_monotonic_ns(), sampler->drainer.end_ns);
    if (offcpu->following)
        following_tick(offcpu->following, now, next_ns);
    else
        polling_tick(offcpu->polling, now, next_ns);
    return NULL;
}

static void finish(void *state, uint64_t end_ns)
{
    struct offcpu *offcpu = state;
    const struct sampler *sampler = offcpu->waits.sampler;
    end(offcpu, end_ns);
    if (!offcpu->waits.samples_switches)
        queue_note(sampler->queue,
                   "The shares of the stacks are estimates: waits were sampled by time, as "
                   "kernel.perf_event_paranoid hides the stack at a switch.");
    else if (offcpu->polled_ns)
        queue_note(sampler->queue,
                   "The shares of the stacks are estimates for %.1f of the %.1f s: following "
                   "every switch would have cost too much, so waits were sampled by time.",
                   (double)offcpu->polled_ns / NS_PER_SECOND,
                   (double)(end_ns - sampler->drainer.start_ns) / NS_PER_SECOND);
    uint64_t percent = offcpu->waits.stackless_ns / MAX(offcpu->waits.charged_ns / 100, 1);
    if (percent && !sampler->request->kind->other_side)
        queue_note(sampler->queue,
                   "%" PRIu64 "%% of the time is under " FRAME_STACKLESS ": there were too many "
                   "threads, or they ended too soon, to look at each. A longer job or a higher "
                   "overhead= sees more of them.",
                   percent);
}

#define WAITS_KIND(name, plan)                                                                     \
    {                                                                                              \
        name, plan, release, describe, .prepare = prepare, start, advance, take_sample,            \
                                       take_record, tick, finish, .listed_sample = take_wake       \
    }

const struct kind offcpu_kind = WAITS_KIND("offcpu", plan_offcpu);
const struct kind wall_kind = WAITS_KIND("wall", plan_wall);
const struct kind lock_kind = WAITS_KIND("lock", plan_lock);
const struct kind offwake_kind = WAITS_KIND("offwake", plan_offwake);
