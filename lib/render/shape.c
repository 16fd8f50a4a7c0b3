#include "render/shape.h"

typedef ARRAY(name_id) name_list;

/* Ids stay the same, as names are numbered in the order of their arrival. */
static struct profile *profile_with_names_of(const struct profile *source)
{
    struct profile *profile = profile_new();
    for (name_id id = 0; id < names_count(source->names); id++)
        names_intern(profile->names, names_text(source->names, id),
                     names_length(source->names, id));
    return profile;
}

static void list_leaf_first(const struct profile *profile, node_id id, name_list *frames)
{
    for (frames->count = 0; id != PROFILE_ROOT; id = profile->nodes.items[id].parent)
        *ARRAY_PUSH(frames) = profile->nodes.items[id].name;
}

static void merge_from_leaves(struct shape *shape, const struct profile *source)
{
    struct profile *profile = shape->own_profile = profile_with_names_of(source);
    const struct node *nodes = source->nodes.items;
    const double *before = shape->difference.before;
    for (node_id leaf = 0; leaf < source->nodes.count; leaf++) {
        if (leaf && nodes[leaf].weight == 0 && (!before || before[leaf] == 0))
            continue;
        node_id end = PROFILE_ROOT;
        for (node_id id = leaf; id != PROFILE_ROOT; id = nodes[id].parent)
            end = profile_child(profile, end, nodes[id].name);
        profile->nodes.items[end].weight += nodes[leaf].weight;
        if (before) {
            while (shape->own_before.count < profile->nodes.count)
                *ARRAY_PUSH(&shape->own_before) = 0;
            shape->own_before.items[end] += before[leaf];
        }
    }
    shape->difference.before = shape->own_before.items;
    shape->difference.by_self = false; /* no stack ends in a caller */
    shape->difference.total_is_noise = shape->difference.self_is_noise = NULL;
}

/* A frame merges only with its neighbour in time, so siblings may share a name, and the profile's
 * index of children is not kept. */
static void follow_steps(struct shape *shape, const struct profile *source, bool reverse)
{
    struct profile *profile = shape->own_profile = profile_with_names_of(source);
    shape->gap = names_intern_text(profile->names, SHAPE_GAP);
    name_list frames = { 0 };
    ARRAY(node_id) open = { 0 }; /* the previous stack */
    ARRAY_EACH (step, &source->steps) {
        list_leaf_first(source, step->leaf, &frames);
        node_id parent = PROFILE_ROOT;
        for (size_t depth = 0; depth < frames.count || depth < open.count; depth++) {
            name_id name = depth >= frames.count
                               ? shape->gap
                               : frames.items[reverse ? depth : frames.count - 1 - depth];
            if (depth >= open.count || profile->nodes.items[open.items[depth]].name != name) {
                open.count = depth;
                *ARRAY_PUSH(&open) = profile->nodes.count;
                *ARRAY_PUSH(&profile->nodes) = (struct node){ .parent = parent, .name = name };
            }
            parent = open.items[depth];
        }
        profile->nodes.items[parent].weight += step->weight;
    }
    free(frames.items);
    free(open.items);
}

static bool has_weight(const struct shape *shape, node_id id)
{
    return shape->totals[id] != 0 || (shape->before_totals && shape->before_totals[id] != 0);
}

static void skip_weightless(const struct shape *shape, node_id *link)
{
    while (*link && !has_weight(shape, *link))
        *link = shape->tree.links[*link].next_sibling;
}

static void unlink_weightless(struct shape *shape)
{
    for (node_id id = 0; id < shape->profile->nodes.count; id++) {
        skip_weightless(shape, &shape->tree.links[id].first_child);
        if (has_weight(shape, id))
            skip_weightless(shape, &shape->tree.links[id].next_sibling);
    }
}

static bool shows_vanished(const struct shape *shape)
{
    return shape->difference.before && !shape->difference.hide_vanished;
}

double shape_own_width(const struct shape *shape, node_id id)
{
    return shows_vanished(shape) && shape->totals[id] == 0 ? shape->difference.before[id]
                                                           : shape->tree.nodes[id].weight;
}

void shape_init(struct shape *shape, const struct profile *profile,
                const struct render_options *options, bool reverse)
{
    *shape = (struct shape){ .gap = UINT32_MAX };
    if (options->difference)
        shape->difference = *options->difference;
    if (options->chart)
        follow_steps(shape, profile, reverse);
    else if (reverse)
        merge_from_leaves(shape, profile);
    shape->profile = profile = shape->own_profile ? shape->own_profile : profile;

    shape->tree = tree_of(profile, options->chart ? TREE_AS_ADDED : TREE_BY_NAME);
    shape->widths = shape->totals = tree_totals(profile, NULL);
    if (shape->difference.before)
        shape->before_totals = tree_totals(profile, shape->difference.before);
    if (shows_vanished(shape)) {
        AUTO(free) double *own = xcalloc(profile->nodes.count, sizeof(*own));
        for (node_id id = 0; id < profile->nodes.count; id++)
            own[id] = shape_own_width(shape, id);
        shape->widths = tree_totals(profile, own);
    }
    unlink_weightless(shape);
}

void shape_release(struct shape *shape)
{
    if (shape->widths != shape->totals)
        free(shape->widths);
    free(shape->totals);
    free(shape->before_totals);
    free(shape->own_before.items);
    tree_release(&shape->tree);
    profile_free(shape->own_profile);
}

double shape_change(const struct shape *shape, node_id id)
{
    return shape->difference.by_self ? shape->tree.nodes[id].weight - shape->difference.before[id]
                                     : shape->totals[id] - shape->before_totals[id];
}

bool shape_is_noise(const struct shape *shape, node_id id)
{
    const struct render_difference *difference = &shape->difference;
    const bool *noise =
        difference->by_self ? difference->self_is_noise : difference->total_is_noise;
    return noise && noise[id];
}
