#include "analysis/rename.h"

#include "base/text.h"
#include "model/frame.h"

#include <math.h>

/* What became of a node and the frames above it. */
struct outcome {
    node_id node;
    bool renamed, unnamed;
};

static void drop_origins(struct profile *profile, const struct map *new_names)
{
    size_t kept = 0;
    map_release(&profile->origin_of_frame);
    ARRAY_EACH (origin, &profile->origins)
        if (!map_number(new_names, origin->frame)) {
            profile->origins.items[kept++] = *origin;
            map_set_number(&profile->origin_of_frame, origin->frame, kept);
        }
    profile->origins.count = kept;
}

void rename_origins(struct profile *profile, const struct map *new_names)
{
    drop_origins(profile, new_names);
    double total = profile_total_weight(profile), now_named = 0;
    size_t count = profile->nodes.count;
    AUTO(free) struct node *old = profile_take_nodes(profile);
    AUTO(free) struct outcome *outcomes = xcalloc(count, sizeof(*outcomes));
    profile->nodes.items[PROFILE_ROOT].weight = old[PROFILE_ROOT].weight;
    for (node_id id = 1; id < count; id++) {
        struct outcome outcome = outcomes[old[id].parent];
        name_id name = map_number(new_names, old[id].name) ?: old[id].name;
        outcome.node = profile_child(profile, outcome.node, name);
        outcome.renamed |= name != old[id].name;
        outcome.unnamed |= profile_origin(profile, name) ||
                           text_starts_with(names_text(profile->names, name), FRAME_UNKNOWN);
        profile->nodes.items[outcome.node].weight += old[id].weight;
        now_named += outcome.renamed && !outcome.unnamed ? old[id].weight : 0;
        outcomes[id] = outcome;
    }
    struct quality *quality = &profile->info.quality;
    double samples = now_named > 0 ? round(quality->samples * now_named / total) : 0;
    quality->unnamed -= samples < quality->unnamed ? (uint64_t)samples : quality->unnamed;
}
