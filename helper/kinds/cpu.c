/* kind=cpu: each sample of the CPU clock weighs its period. */
#include "sampler/sampler.h"

static struct error *plan(struct sampler *sampler, void **state)
{
    (void)state;
    plan_add(&sampler->plan, source_cpu_clock(sampler->plan.period_ns));
    sampler->weight_per_count = sampler->plan.period_ns;
    return NULL;
}

const struct kind cpu_kind = { "cpu", plan, .adds_up = true, .has_rate = true };
