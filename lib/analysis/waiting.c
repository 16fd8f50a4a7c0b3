#include "analysis/waiting.h"

static const char *frame_of(const struct profile *profile, node_id id)
{
    return names_text(profile->names, profile->nodes.items[id].name);
}

bool *waiting_names(const struct profile *profile)
{
    /* Time off the CPUs, less time on them. */
    size_t name_count = names_count(profile->names);
    AUTO(free) double *of_node = xcalloc(profile->nodes.count, sizeof(double));
    AUTO(free) double *of_name = xcalloc(name_count, sizeof(double));
    for (node_id id = profile->nodes.count; id--;) {
        const struct node *node = &profile->nodes.items[id];
        of_node[id] += frame_is_waiting(frame_of(profile, id)) ? node->weight : -node->weight;
        of_name[node->name] += of_node[id];
        if (id != PROFILE_ROOT)
            of_node[node->parent] += of_node[id];
    }
    bool *waiting = xcalloc(name_count, sizeof(bool));
    for (size_t name = 0; name < name_count; name++)
        waiting[name] = of_name[name] > 0;
    return waiting;
}
