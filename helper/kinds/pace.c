#include "kinds/pace.h"

#include "sampler/sampler.h"

enum {
    BURST_MS = 1000,
    CALM_MS = 2000, /* of under half the allowance, before every event is taken again */
};

static uint64_t allowed_rate(const struct pace *pace)
{
    return allowance_rate(pace->sampler, pace->sampler->drainer.holders);
}

struct error *pace_plan(struct pace *pace, struct sampler *sampler, struct event_source source,
                        bool may_adapt)
{
    const struct request *request = sampler->request;
    *pace = (struct pace){ sampler, may_adapt && !request->period,
                           .allowance.burst_ns = BURST_MS * NS_PER_MS };
    source.hz = request->period ? 0 : request_hz(request);
    source.period = request->period;
    TRY(attributes_check(&source, &sampler->plan));
    if (pace->adapts) {
        source.hz = 0;
        source.period = 1;
    }
    sampler->plan.samples_holders = source.both_modes;
    if (!source.hz || source.both_modes) {
        sampler->plan.bursty = true;
        sampler->plan.period_ns = MIN(sampler->plan.period_ns, NS_PER_SECOND / ALLOWED_PER_SECOND);
    }
    plan_add(&sampler->plan, source);
    return NULL;
}

void pace_spend(struct pace *pace, const struct sample *sample)
{
    allowance_spend(&pace->allowance, sample->time_ns, allowed_rate(pace));
    pace->events += sample->weight;
}

void pace_follow(struct pace *pace, const struct ring_record *record)
{
    pace->allowance.overdrawn |= record->header.type == PERF_RECORD_LOST;
}

struct error *pace_keep(struct pace *pace, uint64_t now)
{
    struct sampler *sampler = pace->sampler;
    struct event_source *source = sampler->plan.sources;
    bool too_many = pace->allowance.overdrawn || sampler->drainer.fullest_percent > 90;
    if (!pace->adapts || (source->hz ? now - pace->since_ns < CALM_MS * NS_PER_MS : !too_many))
        return NULL;
    bool calm = source->hz && pace->events * 2000 < allowed_rate(pace) * CALM_MS;
    pace->since_ns = now;
    pace->events = pace->allowance.paid_until_ns = 0;
    pace->allowance.overdrawn = false;
    if (source->hz && !calm)
        return NULL;
    source->hz = calm ? 0 : request_hz(sampler->request);
    source->period = calm;
    return sampler_reattach(sampler);
}
