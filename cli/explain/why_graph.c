#include "common/difference.h"
#include "explain/why.h"

#include "collector/assembly.h"

#include <math.h>
#include <sys/param.h>

enum {
    /* Of each side. More would only take longer, and overflow the profile. */
    MOST_SAMPLES = 200000
};

struct side {
    struct assembly *assembly;
    interval_list intervals;
    double seconds;
    bool is_thinned;
};

struct comparison {
    const struct why *why;
    struct selection selection;
    struct catalog catalog;
    struct side low, high;
};

static void comparison_release(struct comparison *comparison)
{
    catalog_release(&comparison->catalog);
    assembly_free(comparison->low.assembly);
    assembly_free(comparison->high.assembly);
    free(comparison->low.intervals.items);
    free(comparison->high.intervals.items);
}
DEFINE_AUTO_VALUE(comparison_release, struct comparison)

/* Of too many intervals, it takes some at even distances. */
static struct side side_of(const struct comparison *comparison, const bool *is_chosen)
{
    const struct activity *activity = comparison->why->read.activity;
    const struct selection *selection = &comparison->selection;
    struct side side = { .assembly = assembly_new(selection->keys, selection->detail) };
    double samples = 0, due = 1;
    ARRAY_EACH (batch, &activity->batches)
        samples += is_chosen[batch->interval] ? batch->samples : 0;
    side.is_thinned = samples > MOST_SAMPLES;
    for (size_t i = 0; i < activity->intervals.count; i++) {
        if (!is_chosen[i])
            continue;
        if (due >= 1) {
            *ARRAY_PUSH(&side.intervals) = activity->intervals.items[i];
            side.seconds += activity->seconds[i];
            due--;
        }
        due += side.is_thinned ? MOST_SAMPLES / samples : 1;
    }
    return side;
}

static bool meets(const struct side *side, uint64_t start_ns, uint64_t end_ns)
{
    size_t first = interval_find(&side->intervals, start_ns);
    return first < side->intervals.count && side->intervals.items[first].start_ns <= end_ns;
}

static void add_block(struct side *side, const struct listed_job *job, const struct block *whole)
{
    struct block part = *whole;
    part.entries = (__typeof__(part.entries)){ 0 };
    part.notes.count = 0;
    ARRAY_EACH (entry, &whole->entries) {
        double share = 0;
        for (size_t i = interval_find(&side->intervals, entry->time_ns);
             i < side->intervals.count &&
             side->intervals.items[i].start_ns < entry->time_ns + NS_PER_SECOND;
             i++)
            share += interval_share(side->intervals.items[i], whole, entry);
        if (share <= 0)
            continue;
        struct block_entry *kept = ARRAY_PUSH(&part.entries);
        *kept = *entry;
        kept->count = llround(share * entry->count);
        kept->weight = llround(share * entry->weight);
    }
    assembly_add_block(side->assembly, &part, job->id, job->host, &(struct quality){ 0 });
    free(part.entries.items);
}

static struct error *visit(void *context, const struct event *event)
{
    struct comparison *comparison = context;
    const struct archived_activity *read = &comparison->why->read;
    const struct listed_job *job = catalog_add_event(&comparison->catalog, event);
    const struct block_head *head = job ? selection_head(job, event) : NULL;
    if (!job ||
        !map_number(&read->is_counted, (uintptr_t)catalog_lookup(&read->catalog, job->id)) ||
        (head && !meets(&comparison->low, head->start_ns, head->end_ns) &&
         !meets(&comparison->high, head->start_ns, head->end_ns)))
        return NULL;
    AUTO(block_release) struct block block = { 0 };
    AUTO(error_free)
    struct error *damage = selection_read(&comparison->selection, job, event, &block);
    if (!damage && block.entries.count) {
        add_block(&comparison->low, job, &block);
        add_block(&comparison->high, job, &block);
    }
    return NULL;
}

static struct profile *take_profile(const struct why *why, struct side *side,
                                    const struct filter *filter)
{
    struct profile *profile = assembly_take(side->assembly);
    const struct listed_job *job = why->read.jobs.items[0];
    struct window extent = archived_activity_extent(&why->read);
    struct profile_info *info = &profile->info;
    info->kind = why->read.kind;
    info->hz = 0;
    info->weight_per_count = MAX(job->scale, 1);
    info->sample_weight = activity_sample_weight(why->read.activity);
    info->start_ns = extent.start_ns;
    info->end_ns = extent.end_ns;
    string_replace(&info->host, job->host);
    string_replace(&info->target, job->target);
    if (filter)
        filter_apply(filter, profile);
    return profile;
}

static void describe(const struct comparison *comparison, struct profile *profile)
{
    const struct why *why = comparison->why;
    static const char *const words[2][2] = { { "high", "low" }, { "rising", "falling" } };
    const char *state = words[why->causes.follows_change][why->question.explains_lows];
    if (!profile->info.title)
        profile->info.title = xasprintf("When %s is %s", why->question.metric, state);
    profile_notef(profile,
                  "After is %.0f s in which the metric was %s. Before is %.0f s in which it was "
                  "not, and is compared as if it were as long.%s It shows association, not cause.",
                  comparison->high.seconds, state, comparison->low.seconds,
                  comparison->high.is_thinned || comparison->low.is_thinned
                      ? " They are an even choice from all such times."
                      : "");
}

struct error *why_compare(const struct why *why, struct archives *archives,
                          const struct filter *filter, struct profile **profile,
                          struct render_difference *difference)
{
    if (!why->causes.is_high)
        return error_new(ERROR_NOT_FOUND,
                         "%.200s did not change, so it has no high periods to draw",
                         why->question.metric);
    AUTO(comparison_release)
    struct comparison comparison = { why, .selection = why->question.selection };
    comparison.selection.window = archived_activity_extent(&why->read);
    comparison.low = side_of(&comparison, why->causes.is_low);
    comparison.high = side_of(&comparison, why->causes.is_high);
    TRY(archives_read(archives, comparison.selection.window,
                      (struct event_visitor){ visit, &comparison }));
    AUTO(profile_free) struct profile *low = take_profile(why, &comparison.low, filter);
    *profile = take_profile(why, &comparison.high, filter);
    describe(&comparison, *profile);

    double scale = comparison.high.seconds / comparison.low.seconds;
    ARRAY_EACH (node, &low->nodes)
        node->weight *= scale;
    low->info.sample_weight *= scale;
    struct noise_run runs[2] = { noise_run_of(low), noise_run_of(*profile) };
    *difference = difference_between(low, *profile, runs, false, true);
    difference->before_scale *= scale;
    return NULL;
}
