#include "history/latency_cut.h"

#include "model/latency.h"

static void set_state(struct latency_state *state, uint64_t time_ns, const char *text)
{
    string_replace(&state->text, text);
    state->time_ns = time_ns;
}

void latency_cut_take(struct latency_cut *cut, struct window window, uint64_t time_ns,
                      const char *text)
{
    /* States are taken at whole seconds, as nearly as two clocks can be read at once. */
    time_ns = (time_ns + NS_PER_MS / 2) / NS_PER_MS * NS_PER_MS;
    uint64_t last_ns = cut->last.time_ns;
    if (time_ns <= window.start_ns && time_ns >= cut->before.time_ns)
        set_state(&cut->before, time_ns, text);
    if (last_ns < window.end_ns ? time_ns >= last_ns
                                : time_ns >= window.end_ns && time_ns < last_ns)
        set_state(&cut->last, time_ns, text);
}

void latency_cut_add(const struct latency_cut *cut, struct window window, struct profile *profile)
{
    struct latency part, earlier;
    if (!latency_parse(cut->last.text, &part))
        return;
    bool starts_late = latency_parse(cut->before.text, &earlier);
    if (starts_late)
        latency_subtract(&part, &earlier);
    AUTO(free) char *text = latency_format(&part);
    latency_merge(&profile->info.latency, text);
    uint64_t more_ns = (starts_late ? window.start_ns - cut->before.time_ns : 0) +
                       (cut->last.time_ns > window.end_ns ? cut->last.time_ns - window.end_ns : 0);
    if (more_ns >= BLOCK_TICK_NS)
        profile_notef(profile,
                      "The histogram covers %.2f s more than the stacks: it can be cut only where "
                      "it was recorded.",
                      (double)more_ns / NS_PER_SECOND);
}

void latency_cut_release(struct latency_cut *cut)
{
    free(cut->before.text);
    free(cut->last.text);
}
