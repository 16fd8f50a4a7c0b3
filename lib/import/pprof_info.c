#include "import/pprof_info.h"

#include "analysis/describe.h"
#include "base/clock.h"
#include "base/text.h"
#include "model/latency.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#define INFO_AT(member) offsetof(struct profile_info, member)

const struct pprof_setting pprof_settings[] = {
    { "job", INFO_AT(job), PPROF_TEXT },
    { "name", INFO_AT(name), PPROF_TEXT },
    { "title", INFO_AT(title), PPROF_TEXT },
    { "colors", INFO_AT(colors), PPROF_TEXT },
    { "host", INFO_AT(host), PPROF_TEXT },
    { "target", INFO_AT(target), PPROF_TEXT },
    { "samples", INFO_AT(quality.samples), PPROF_COUNT },
    { "lost", INFO_AT(quality.lost), PPROF_COUNT },
    { "truncated", INFO_AT(quality.truncated), PPROF_COUNT },
    { "unnamed", INFO_AT(quality.unnamed), PPROF_COUNT },
    { "late", INFO_AT(quality.late), PPROF_COUNT },
    { 0 },
};

/* NULL if the file has none. */
static const char *setting(struct pprof_file *file, const char *key)
{
    AUTO(free) char *start = xasprintf(PPROF_COMMENT_PREFIX "%s=", key);
    ARRAY_EACH (comment, &file->comments)
        if (text_starts_with(pprof_file_string(file, *comment), start))
            return pprof_file_string(file, *comment) + strlen(start);
    return NULL;
}

static double number_setting(struct pprof_file *file, const char *key, double least, double most)
{
    const char *text = setting(file, key);
    double number = text ? strtod(text, NULL) : 0;
    bool is_sound = number >= least && number <= most;
    file->damaged |= !is_sound;
    return is_sound ? number : most;
}

struct value_type {
    const char *name, *unit;
};

static struct value_type type_in(struct pprof_file *file, struct cursor message)
{
    struct pprof_numbers type = pprof_file_numbers(file, message);
    return (struct value_type){ pprof_file_string(file, type.of[PPROF_TYPE_NAME]),
                                pprof_file_string(file, type.of[PPROF_TYPE_UNIT]) };
}

/* As in pprof, the last is the default unless the file names one. */
static struct error *choose_column(struct pprof_file *file, const char *wanted, size_t *index,
                                   struct buffer *all)
{
    const char *name =
        wanted ? wanted : pprof_file_string(file, file->numbers.of[PPROF_DEFAULT_TYPE]);
    bool found = false;
    for (size_t i = 0; i < file->types.all.count; i++) {
        const char *known = type_in(file, file->types.all.items[i]).name;
        if (i < 16)
            buffer_printf(all, "%s%.40s", i ? ", " : "", known);
        if (!found)
            *index = i;
        found |= *name && text_equal(known, name);
    }
    if (wanted && !found)
        return error_new(ERROR_USAGE, "the pprof file has no sample type '%s', only %s", wanted,
                         buffer_text(all));
    return NULL;
}

static struct error *read_ours(struct pprof_file *file, struct profile_info *info,
                               struct pprof_column *column)
{
    if (number_setting(file, "version", 1, INFINITY) > PPROF_VERSION)
        return error_new(ERROR_UNSUPPORTED,
                         "this profile is in version %.10s of the stored format: read it with a "
                         "later pmflamegraph",
                         setting(file, "version"));
    column->index = file->types.all.count - 1;
    column->divisor =
        pow(10, number_setting(file, "decimals", -PPROF_MAX_DECIMALS, PPROF_MAX_DECIMALS));
    info->weight_per_count = number_setting(file, "weight_per_count", 1e-30, 1e30);
    info->sample_weight = number_setting(file, "sample_weight", 0, 1e60);
    info->hz = number_setting(file, "hz", 0, 1e9);
    latency_merge(&info->latency, setting(file, "latency"));
    const char *kind = setting(file, "kind"), *count_name = setting(file, "count_name");
    info->kind = kind ? profile_kind_find(kind) : NULL;
    const struct profile_kind *shown =
        profile_kind_of_value(info->kind, setting(file, "value") ?: "");
    if (shown && column->index) {
        info->kind = shown;
        column->second_index = column->index - 1;
    }
    if (count_name && !text_equal(count_name, info->kind ? info->kind->count_name : "samples"))
        info->count_name = xstrdup(count_name);
    for (const struct pprof_setting *row = pprof_settings; row->key; row++) {
        void *field = (char *)info + row->offset;
        const char *text = setting(file, row->key);
        if (row->type == PPROF_TEXT)
            string_replace(field, text);
        else
            file->damaged |= text && !text_to_u64(text, field);
    }
    return NULL;
}

static void read_foreign(struct pprof_file *file, struct profile_info *info, size_t column)
{
    struct value_type type = type_in(file, file->types.all.items[column]);
    int64_t period = file->numbers.of[PPROF_PERIOD];
    if (text_equal(type.name, "cpu") && text_equal(type.unit, "nanoseconds") && period > 0 &&
        text_equal(type_in(file, file->period_type).unit, "nanoseconds")) {
        info->kind = profile_kind_find("cpu");
        info->weight_per_count = info->sample_weight = period;
        info->hz = lround((double)NS_PER_SECOND / period);
    } else if (*type.name && !text_equal(type.name, "samples")) {
        info->count_name =
            xstrdup(*type.unit && !text_equal(type.unit, "count") ? type.unit : type.name);
        info->title = xasprintf("Flame Graph: %s", type.name);
    }
}

static void merge_settings(struct profile_info *into, const struct profile_info *from)
{
    for (const struct pprof_setting *row = pprof_settings; row->key; row++) {
        void *field = (char *)into + row->offset;
        const void *added = (const char *)from + row->offset;
        if (row->type == PPROF_COUNT)
            *(uint64_t *)field += *(const uint64_t *)added;
        else if (*(char **)field &&
                 !(*(char *const *)added && text_equal(*(char **)field, *(char *const *)added)))
            string_replace(field, NULL);
    }
}

/* The sum of two profiles keeps the facts that they share. */
static struct error *merge(struct profile *profile, struct profile *added,
                           struct pprof_column *column)
{
    struct profile_info *into = &profile->info, *from = &added->info;
    string_replace(&from->measure, describe_measure(added));
    if (!profile_recording(profile)->samples.count && !into->kind) {
        struct profile_info blank = *into;
        *into = *from;
        *from = blank;
        return NULL;
    }
    if (!text_equal(describe_count(profile), describe_count(added)) ||
        (into->kind && from->kind && into->kind != from->kind) ||
        (into->measure && from->measure && !text_equal(into->measure, from->measure)))
        return error_new(ERROR_MALFORMED,
                         "it measures something else (%s) than the input before it (%s): read them "
                         "one at a time",
                         from->kind ? from->kind->name : describe_count(added),
                         into->kind ? into->kind->name : into->measure ?: describe_count(profile));
    /* Where both have a kind, weights are in its unit whatever the rate; else counts are added. */
    if (into->kind != from->kind)
        column->divisor *= from->weight_per_count / into->weight_per_count;
    merge_settings(into, from);
    latency_merge(&into->latency, from->latency);
    into->hz = into->hz == from->hz ? into->hz : 0;
    into->sample_weight = fmax(into->sample_weight, from->sample_weight);
    into->start_ns = MIN(into->start_ns, from->start_ns);
    into->end_ns = into->start_ns ? MAX(into->end_ns, from->end_ns) : 0;
    return NULL;
}

struct error *pprof_info_read(struct pprof_file *file, const char *type, struct profile *profile,
                              struct pprof_column *column)
{
    *column = (struct pprof_column){ .second_index = SIZE_MAX,
                                     .divisor = 1,
                                     .is_ours = setting(file, "version") };
    AUTO(profile_free) struct profile *added = profile_new();
    AUTO(buffer_release) struct buffer types = { 0 };
    TRY(choose_column(file, type, &column->index, &types));
    if (column->is_ours)
        TRY(read_ours(file, &added->info, column));
    else
        read_foreign(file, &added->info, column->index);

    bool has_counts =
        text_equal(type_in(file, file->types.all.items[0]).name, "samples") && added->info.kind;
    column->count_index = has_counts && column->index ? 0 : SIZE_MAX;
    int64_t start = file->numbers.of[PPROF_TIME], duration = file->numbers.of[PPROF_DURATION];
    added->info.start_ns = MAX(start, 0);
    added->info.end_ns = duration > 0 ? added->info.start_ns + duration : 0;
    if (!column->is_ours && !type && !added->info.kind && file->types.all.count > 1)
        profile_notef(profile, "Counted %s; --event-filter chooses among %s.",
                      type_in(file, file->types.all.items[column->index]).name,
                      buffer_text(&types));
    ARRAY_EACH (comment, &file->comments) {
        const char *text = pprof_file_string(file, *comment);
        if (*text && !text_starts_with(text, column->is_ours ? PPROF_COMMENT_PREFIX : "#"))
            profile_note(profile, text);
    }
    return merge(profile, added, column);
}
