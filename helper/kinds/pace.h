/* Keeps a job's first source, which takes stacks, to the allowance. It takes every event for as
 * long as that lasts. Beyond it the kernel varies the period so as to keep to hz=, until it is calm
 * again. */
#pragma once

#include "kinds/allowance.h"

struct pace {
    struct sampler *sampler;
    bool adapts;
    struct allowance allowance;
    uint64_t since_ns, events; /* of the stretch that is being judged for calm */
};

/* Gives the source the request's period= or hz=, checks it, and adds it to the plan. Only if it
 * `may_adapt` and has no period= does it start with every event. */
struct error *pace_plan(struct pace *pace, struct sampler *sampler, struct event_source source,
                        bool may_adapt);

/* For a kind's sample(), while that still weighs its period; and for record() and tick(). */
void pace_spend(struct pace *pace, const struct sample *sample);
void pace_follow(struct pace *pace, const struct ring_record *record);
struct error *pace_keep(struct pace *pace, uint64_t now);
