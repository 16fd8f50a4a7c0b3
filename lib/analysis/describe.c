#include "analysis/describe.h"

#include "analysis/unnamed.h"
#include "base/clock.h"
#include "base/spell.h"
#include "base/text.h"

#include <math.h>

enum {
    FEWEST_SAMPLES = 100 /* at which a share near a half is still 10 points off one time in 20 */
};

const char *describe_count(const struct profile *profile)
{
    const struct profile_info *info = &profile->info;
    return info->count_name ? info->count_name : info->kind ? info->kind->count_name : "samples";
}

const char *describe_unit_of(const struct profile_kind *kind)
{
    static const char *const names[] = {
        [UNIT_COUNT] = "count", [UNIT_NANOSECONDS] = "nanoseconds", [UNIT_BYTES] = "bytes"
    };
    return names[kind ? kind->unit : UNIT_COUNT];
}

const char *describe_unit(const struct profile *profile)
{
    return describe_unit_of(profile->info.kind);
}

const char *describe_measure(const struct profile *profile)
{
    const struct profile_info *info = &profile->info;
    if (info->kind == profile_kinds)
        return MEASURE_CPU_SAMPLES;
    if (info->kind && info->kind->unit == UNIT_COUNT && info->count_name)
        return info->count_name;
    return info->kind ? info->kind->count_name : info->measure ?: info->count_name;
}

bool describe_is_cpu_time(const char *measure)
{
    static const char *const measures[] = { MEASURE_CPU_SAMPLES, "cpu-clock",
                                            "task-clock",        "cycles",
                                            "cpu-cycles",        "ref-cycles" };
    for (size_t i = 0; i < COUNT_OF(measures); i++)
        if (text_equal(measure, measures[i]))
            return true;
    return false;
}

static struct buffer *next_part(struct buffer *out, size_t start)
{
    if (out->size > start)
        buffer_add_text(out, " \u00b7 ");
    return out;
}

void describe_source(const struct profile *profile, struct buffer *out)
{
    const struct profile_info *info = &profile->info;
    size_t start = out->size;
    const char *words[] = { info->host, info->target, info->name,
                            info->kind ? info->count_name : NULL };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (words[i] && *words[i])
            buffer_add_text(next_part(out, start), words[i]);
    if (info->start_ns) {
        size_t date = next_part(out, start)->size;
        spell_time(out, info->start_ns);
        out->data[date + strlen("YYYY-MM-DD")] = ' ';
        out->size -= strlen(".000Z");
        buffer_add_text(out, " UTC");
    }
    if (info->end_ns > info->start_ns) {
        double ms = round((double)(info->end_ns - info->start_ns) / NS_PER_MS);
        spell_grouped(next_part(out, start), ms < 1000 ? ms / 1000 : round(ms / 100) / 10);
        buffer_add_text(out, " s");
    }
    if (info->hz)
        buffer_printf(next_part(out, start), "%u Hz", info->hz);
}

bool describe_has_too_few(const struct profile *profile)
{
    /* The other kinds see each event, unless there are many. */
    uint64_t samples = profile->info.quality.samples;
    return profile->info.kind == profile_kinds && samples && samples < FEWEST_SAMPLES;
}

void describe_quality(const struct profile *profile, struct buffer *out)
{
    const struct quality *quality = &profile->info.quality;
    if (!profile->info.hz && !quality->samples && !quality->lost)
        return;
    const struct {
        uint64_t count;
        const char *words;
    } parts[] = {
        { quality->samples, quality->samples == 1 ? " sample, " : " samples, " },
        { quality->lost, " lost, " },
        { quality->truncated, " truncated" },
    };
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        spell_grouped(out, parts[i].count);
        buffer_add_text(out, parts[i].words);
    }
    double unnamed = quality->unnamed ? round(100 * unnamed_in(profile).share) : 0;
    if (unnamed > 0)
        buffer_printf(out, ", %.0f%% in unnamed functions", unnamed);
    if (quality->late) {
        buffer_add_text(out, ", ");
        spell_grouped(out, quality->late);
        buffer_add_text(out, " without language frames");
    }
    if (describe_has_too_few(profile))
        buffer_add_text(out, "; too few samples to trust");
}

void describe_limits(struct profile *profile)
{
    const struct recording *recording = profile->recording;
    if (recording->nodes.is_full)
        profile_notef(profile,
                      "The profile passed its limit of %zu MiB: the stacks of %.0f samples are cut "
                      "short at " FRAME_OVERFLOW ". Profile less, or for less time.",
                      recording->max_bytes >> 20, recording->overflowed);
    else if (recording->lacks_detail)
        profile_note(profile, "The profile is too large to keep its labels and lines too: give "
                              "--where, --group-by or --lines "
                              "to 'pmflamegraph replay' for those.");
}
