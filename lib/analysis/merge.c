#include "analysis/merge.h"

#include "analysis/describe.h"
#include "base/text.h"
#include "model/frame.h"
#include "model/latency.h"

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
    double before = profile_total_weight(sum), more = profile_total_weight(added);
    double *shared = &sum->info.sample_weight, own = added->info.sample_weight;
    if (more > 0)
        *shared = own > 0 && (*shared > 0 || before == 0)
                      ? (*shared * before + own * more) / (before + more)
                      : 0;
}

static node_id child_past_limit(struct profile *sum, node_id parent, const char *text,
                                size_t length, size_t max_bytes)
{
    name_id overflow = names_intern_text(sum->names, FRAME_OVERFLOW);
    if (sum->nodes.items[parent].name == overflow)
        return parent;
    name_id name = names_find(sum->names, text, length);
    node_id known = name || !length ? profile_find_child(sum, parent, name) : PROFILE_ROOT;
    if (known != PROFILE_ROOT)
        return known;
    profile_notef(sum,
                  "The sum passed its limit of %zu MiB: stacks that were new from then on are cut "
                  "short at " FRAME_OVERFLOW ".",
                  max_bytes >> 20);
    return profile_child(sum, parent, overflow);
}

static void merge_stacks(struct profile *sum, const struct profile *added, node_id root,
                         size_t max_bytes)
{
    bool is_full = profile_bytes(sum) > max_bytes;
    AUTO(free) node_id *places = xcalloc(added->nodes.count, sizeof(*places));
    places[PROFILE_ROOT] = root;
    sum->nodes.items[root].weight += added->nodes.items[PROFILE_ROOT].weight;
    for (node_id id = 1; id < added->nodes.count; id++) {
        const struct node *node = &added->nodes.items[id];
        const char *text = names_text(added->names, node->name);
        size_t length = names_length(added->names, node->name);
        node_id parent = places[node->parent];
        places[id] = is_full ? child_past_limit(sum, parent, text, length, max_bytes)
                             : profile_child(sum, parent, names_intern(sum->names, text, length));
        sum->nodes.items[places[id]].weight += node->weight;
    }
    if (is_full)
        return;
    ARRAY_EACH (origin, &added->origins)
        profile_set_origin(sum, names_text(added->names, origin->frame),
                           names_text(added->names, origin->path),
                           names_text(added->names, origin->build_id), origin->address);
}

struct error *merge_profile(struct profile *sum, const struct profile *added, const char *root,
                            size_t max_bytes)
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
    bool has_root = root && profile_total_weight(added) > 0;
    merge_stacks(sum, added,
                 has_root ? profile_child(sum, PROFILE_ROOT, names_intern_text(sum->names, root))
                          : PROFILE_ROOT,
                 max_bytes);
    return NULL;
}
