#include "common/difference.h"

#include "analysis/describe.h"
#include "analysis/diff.h"
#include "base/text.h"

#include <math.h>

/* Makes a weight mean the same in both: one time or size where both have a unit, else one count. */
static struct error *match_units(struct profile *before, const struct profile *after)
{
    const struct profile_kind *earlier = before->info.kind, *later = after->info.kind;
    /* Times on and off the CPUs share a unit, but one is no earlier state of the other. */
    if (earlier && later && earlier != later &&
        (earlier->unit != UNIT_COUNT || later->unit != UNIT_COUNT))
        return error_new(
            ERROR_USAGE,
            "a %s profile cannot be compared with a %s profile: choose two of one kind",
            earlier->name, later->name);
    double factor =
        earlier && later ? 1 : after->info.weight_per_count / before->info.weight_per_count;
    ARRAY_EACH (node, &before->nodes)
        node->weight *= factor;
    before->info.sample_weight *= factor;
    before->info.weight_per_count *= factor;
    return NULL;
}

static struct error *check_measures(const struct profile *before, struct profile *after)
{
    const char *earlier = describe_measure(before), *later = describe_measure(after);
    if (!earlier || !later || text_equal(earlier, later) ||
        (before->info.kind && after->info.kind && after->info.kind->unit != UNIT_COUNT))
        return NULL;
    if (!describe_is_cpu_time(earlier) || !describe_is_cpu_time(later))
        return error_new(ERROR_USAGE,
                         "the first profile counts %s and the second %s, which cannot be compared: "
                         "record both alike, or choose with --event-filter",
                         earlier, later);
    profile_notef(after, "It counts %s, and the other %s: only their shares can be compared.",
                  later, earlier);
    return NULL;
}

/* The later profile is the one that is shown, so it gets the notes of both. */
static void gather_notes(const struct profile *before, struct profile *after)
{
    ARRAY_EACH (note, &after->notes) {
        AUTO(free) char *bare = *note;
        *note = xasprintf("After: %s", bare);
    }
    ARRAY_EACH (note, &before->notes)
        profile_notef(after, "Before: %s", *note);
}

struct error *difference_prepare(struct profile *before, struct profile *after)
{
    TRY(match_units(before, after));
    TRY(check_measures(before, after));
    gather_notes(before, after);
    return NULL;
}

struct render_difference difference_between(const struct profile *earlier, struct profile *after,
                                            const struct noise_run runs[2], bool shares, bool drawn)
{
    double *before = diff_align(after, earlier);
    struct render_difference difference = {
        .before = before,
        .before_scale = (shares && runs[0].total > 0 ? runs[1].total / runs[0].total : 1) *
                        earlier->info.weight_per_count / after->info.weight_per_count,
        .whole_counts = shares,
        .total_is_noise = drawn ? diff_find_noise(after, before, runs, shares, false) : NULL,
        .self_is_noise = drawn ? diff_find_noise(after, before, runs, shares, true) : NULL,
    };
    for (node_id id = 0; id < after->nodes.count; id++) {
        double unit = after->info.weight_per_count;
        difference.whole_counts &=
            fmod(before[id], unit) == 0 && fmod(after->nodes.items[id].weight, unit) == 0;
        if (shares && runs[0].total > 0 && runs[0].total != runs[1].total)
            before[id] = before[id] * runs[1].total / runs[0].total;
    }
    return difference;
}

void difference_release(struct render_difference *difference)
{
    free((void *)difference->before);
    free((void *)difference->total_is_noise);
    free((void *)difference->self_is_noise);
}
