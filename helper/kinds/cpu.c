/* kind=cpu: each sample of the CPU clock weighs its period. */
#include "sampler/sampler.h"

static struct error *plan(struct broker *broker, void **state)
{
    (void)state;
    plan_add(&broker->plan, source_cpu_clock(broker->plan.period_ns));
    broker->weight_per_count = broker->plan.period_ns;
    return NULL;
}

const struct kind cpu_kind = { "cpu", plan, .adds_up = true };
