/* kind=csw, pagefault and event: each sample weighs the events that it stands for.
 *
 * Software events and tracepoints are taken one by one, and so counted exactly, while their pace
 * allows. Hardware's are sampled at hz= from the start. */
#include "kinds/pace.h"
#include "perf/tracefs.h"
#include "request/counters.h"
#include "sampler/sampler.h"

#include <inttypes.h>

struct counting {
    struct pace pace;
    uint64_t all_events, estimated_events;
};

static struct error *plan_counter(struct sampler *sampler, const char *name, void **state)
{
    struct counter counter;
    TRY(counter_find(name, &counter));
    struct event_source source = { name, counter.type, counter.config, .stack = true };
    bool traced = source.type == PERF_TYPE_TRACEPOINT;
    if (traced)
        TRY(tracefs_id(source.name, &source.config));
    source.both_modes = traced || source_is_software(&source, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
                        source_is_software(&source, PERF_COUNT_SW_CPU_MIGRATIONS);
    if (source.both_modes && !allowances_probe().kernel_mode)
        return error_new(ERROR_DENIED,
                         "no permission to sample %s, which happen in the kernel: run as root or "
                         "through the agent, or set kernel.perf_event_paranoid to 1",
                         name);

    struct counting *counting = *state = xcalloc(1, sizeof(*counting));
    bool countable = traced || (source.type == PERF_TYPE_SOFTWARE && !source_is_clock(&source));
    if (countable && sampler->request->overhead >= 1 && !sampler->request->period)
        sampler->request->period = 1;
    return pace_plan(&counting->pace, sampler, source, countable);
}

static struct error *plan_csw(struct sampler *sampler, void **state)
{
    return plan_counter(sampler, "context-switches", state);
}

static struct error *plan_pagefault(struct sampler *sampler, void **state)
{
    return plan_counter(sampler, "page-faults", state);
}

static struct error *plan_event(struct sampler *sampler, void **state)
{
    return plan_counter(sampler, sampler->request->event, state);
}

static const char *describe(const void *state)
{
    const struct counting *counting = state;
    return counting->pace.adapts ? "when events come too fast, only enough are taken to give hz="
                                 : NULL;
}

static bool count_sample(void *state, const struct taken *taken)
{
    struct counting *counting = state;
    const struct sample *sample = &taken->data->sample;
    pace_spend(&counting->pace, sample);
    counting->all_events += sample->weight;
    counting->estimated_events +=
        sample->weight > 1 && taken->event->period != 1 ? sample->weight : 0;
    return true;
}

static void note_loss(void *state, const struct ring_record *record, struct cursor body,
                      size_t ring)
{
    (void)body, (void)ring;
    struct counting *counting = state;
    pace_follow(&counting->pace, record);
}

static struct error *keep_to_allowance(void *state, uint64_t now, uint64_t *next_ns)
{
    (void)next_ns;
    struct counting *counting = state;
    return pace_keep(&counting->pace, now);
}

static void finish(void *state, uint64_t end_ns)
{
    (void)end_ns;
    const struct counting *counting = state;
    const struct sampler *sampler = counting->pace.sampler;
    if (counting->estimated_events && !source_is_clock(sampler->plan.sources))
        queue_note(sampler->queue,
                   "The counts are estimates: %" PRIu64
                   "%% of the events were sampled, not taken one by one.%s",
                   MAX(counting->estimated_events * 100 / counting->all_events, 1),
                   counting->pace.adapts ? " overhead=100% takes every one, at a higher cost."
                                         : "");
}

#define COUNTER_KIND(name, plan)                                                                   \
    {                                                                                              \
        name, plan, free, describe, .sample = count_sample, .record = note_loss,                   \
                                    .tick = keep_to_allowance, .finish = finish, .adds_up = true   \
    }

const struct kind csw_kind = COUNTER_KIND("csw", plan_csw);
const struct kind pagefault_kind = COUNTER_KIND("pagefault", plan_pagefault);
const struct kind event_kind = COUNTER_KIND("event", plan_event);
