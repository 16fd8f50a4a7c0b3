#include "analysis/merge.h"

#include "analysis/describe.h"
#include "base/text.h"
#include "model/latency.h"
#include "model/spelling.h"

#include <sys/param.h>

static void share_text(char **shared, const char *text, bool is_first)
{
    if (is_first)
        string_replace(shared, text);
    else if (*shared && !(text && text_equal(*shared, text)))
        string_replace(shared, NULL);
}

static void merge_facts(struct profile_info *sum, const struct profile_info *added)
{
    bool is_first = !sum->kind;
    sum->kind = added->kind;
    share_text(&sum->count_name, added->count_name, is_first);
    share_text(&sum->job, added->job, is_first);
    share_text(&sum->name, added->name, is_first);
    share_text(&sum->title, added->title, is_first);
    share_text(&sum->colors, added->colors, is_first);
    share_text(&sum->host, added->host, is_first);
    share_text(&sum->target, added->target, is_first);
    if (is_first || added->weight_per_count < sum->weight_per_count)
        sum->weight_per_count = added->weight_per_count;
    if (is_first || added->start_ns < sum->start_ns)
        sum->start_ns = added->start_ns;
    sum->end_ns = MAX(sum->end_ns, added->end_ns);
    sum->hz = MAX(sum->hz, added->hz);
    sum->quality.samples += added->quality.samples;
    sum->quality.lost += added->quality.lost;
    sum->quality.truncated += added->quality.truncated;
    sum->quality.unnamed += added->quality.unnamed;
    sum->quality.late += added->quality.late;
    latency_merge(&sum->latency, added->latency);
}

/* It is sum(weight^2) / sum(weight), so each part counts by its weight. */
static void merge_sample_weight(struct profile *sum, const struct profile *added)
{
    /* Until merge_end(), the root holds the total. */
    double before = profile_total_weight(sum), more = profile_total_weight(added);
    sum->nodes.items[PROFILE_ROOT].weight += more;
    double *shared = &sum->info.sample_weight, own = added->info.sample_weight;
    if (more > 0)
        *shared = own > 0 && (*shared > 0 || before == 0)
                      ? (*shared * before + own * more) / (before + more)
                      : 0;
}

struct profile *merge_begin(struct detail detail, size_t max_bytes)
{
    struct profile *sum = profile_new();
    profile_recording(sum)->detail = detail;
    sum->recording->max_bytes = max_bytes;
    return sum;
}

struct error *merge_profile(struct profile *sum, struct profile *added, const char *host)
{
    const struct profile_kind *kind = added->info.kind;
    if (!kind)
        return error_new(ERROR_UNSUPPORTED, "its kind of profile is not known to this version");
    if (sum->info.kind && sum->info.kind != kind)
        return error_new(ERROR_USAGE,
                         "it has kind=%s, which cannot be added to kind=%s: choose with kind=",
                         kind->name, sum->info.kind->name);
    if (sum->info.kind && !text_equal(describe_count(sum), describe_count(added)))
        return error_new(ERROR_USAGE,
                         "it counts %s, which cannot be added to %s: choose with name= or --job",
                         describe_count(added), describe_count(sum));
    merge_facts(&sum->info, &added->info);
    merge_sample_weight(sum, added);
    AUTO(buffer_release) struct buffer name = { 0 };
    spelling_add_group(&name, LABEL_HOST, host);
    struct frame group = frame_of_kind(FUNCTION_KIND_GROUP, buffer_text(&name));
    recording_check_size(sum->recording);
    recording_add_all(sum->recording, profile_recording(added), host ? &group : NULL);
    return NULL;
}

void merge_end(struct profile *sum)
{
    profile_show_recording(sum, NULL);
    describe_limits(sum);
}
