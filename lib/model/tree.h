/* A profile seen from the root: each node's children in order, and the weight at and below it. */
#pragma once

#include "model/profile.h"

enum tree_order {
    TREE_AS_ADDED,
    TREE_BY_NAME
};

/* PROFILE_ROOT stands for "none". */
struct tree_links {
    node_id first_child, next_sibling;
};

/* Valid while the profile does not change. */
struct tree {
    const struct node *nodes;
    struct tree_links *links;
};

struct tree tree_of(const struct profile *profile, enum tree_order order);
void tree_release(struct tree *tree);
DEFINE_AUTO_VALUE(tree_release, struct tree)

/* The node that follows `id` and all its descendants, depth first, or PROFILE_ROOT at the end.
 * Keeps *depth, which is 0 at the root. */
static inline node_id tree_skip(const struct tree *tree, node_id id, unsigned *depth)
{
    for (; id != PROFILE_ROOT && !tree->links[id].next_sibling; --*depth)
        id = tree->nodes[id].parent;
    return tree->links[id].next_sibling;
}

/* Likewise, but visits the descendants. */
static inline node_id tree_next(const struct tree *tree, node_id id, unsigned *depth)
{
    if (!tree->links[id].first_child)
        return tree_skip(tree, id, depth);
    ++*depth;
    return tree->links[id].first_child;
}

/* For each node, its weight and that of its descendants. `weights`, unless NULL, stands in for the
 * nodes' own. The caller frees the result. */
double *tree_totals(const struct profile *profile, const double *weights);
