/* What a job measures, and how: a kind chooses the events and says what their records weigh. It
 * runs in the sampler, so it may parse only what the kernel wrote.
 *
 * A new one is a file in kinds/, a row in kinds/kinds.c, and a row in lib/model/kind.c. */
#pragma once

#include "perf/events.h"

struct sampler;

/* A sample of a thread that belongs to the job, taken between its start and end. */
struct taken {
    struct ring_sample *data; /* with names, and its period for a weight */
    const struct event_facts *event;
    size_t ring;
    bool held; /* its language frames and a deep stack may have been read */
};

/* All but `name` and `plan` are optional. */
struct kind {
    const char *name;

    /* Adds the sources to sampler->plan, whose other fields have their defaults. It also runs for a
     * dry run. The events, tracker and drainer do not exist until start(). */
    struct error *(*plan)(struct sampler *sampler, void **state);
    void (*release)(void *state);

    /* For a dry run: a sentence on how it keeps to its budget, or NULL. */
    const char *(*describe)(const void *state);

    /* Answers CALL_PROBE with 0 or minus errno. Such a job waits for its worker to be ready. */
    int (*probe)(void *state, uint32_t file, uint64_t detail);

    /* Just before the events of a bursty plan are attached. It may still change the sources. */
    struct error *(*prepare)(void *state);

    void (*start)(void *state, uint64_t now);

    /* The next three come in the order of time, from within a drain: they must not attach events.
     */

    /* Every record before this time has been handled. */
    void (*advance)(void *state, uint64_t time_ns);

    /* Returns whether the worker is to have the sample. It may change the weight; or, for a weight
     * that is not known yet, call drainer_keep() now and drainer_charge() later. */
    bool (*sample)(void *state, const struct taken *taken);

    /* Any other record, of any thread, after the tracker has followed it. */
    void (*record)(void *state, const struct ring_record *record, struct cursor body, size_t ring);

    /* After each drain. It may change the plan and call sampler_reattach(), and lower *next_ns to
     * have the next drain by then. An error ends the job, which keeps what it has. */
    struct error *(*tick)(void *state, uint64_t now, uint64_t *next_ns);

    /* After the last drain: charges what is still kept, and writes notes. */
    void (*finish)(void *state, uint64_t end_ns);

    /* The weights add up to what the first source counts, so that a shortfall can be told. */
    bool adds_up;

    /* Its one source is the CPU clock, so a budget can lower its rate. */
    bool has_rate;

    /* In place of sample(), for the events of events_open_list(). The sample may be of any process,
     * and has no names. */
    bool (*listed_sample)(void *state, const struct taken *taken);
};
