#include "model/tree.h"

struct sibling {
    const char *name;
    node_id id;
};

static int compare_siblings(const void *left, const void *right)
{
    const struct sibling *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : a->id < b->id ? -1 : 1;
}

static void sort_by_name(const struct profile *profile, struct tree_links *links)
{
    ARRAY(struct sibling) siblings = { 0 };
    for (node_id parent = 0; parent < profile->nodes.count; parent++) {
        node_id *link = &links[parent].first_child;
        if (!links[*link].next_sibling)
            continue;
        siblings.count = 0;
        node_id id = *link;
        do
            *ARRAY_PUSH(&siblings) =
                (struct sibling){ names_text(profile->names, profile->nodes.items[id].name), id };
        while ((id = links[id].next_sibling));
        qsort(siblings.items, siblings.count, sizeof(*siblings.items), compare_siblings);
        ARRAY_EACH (sibling, &siblings) {
            *link = sibling->id;
            link = &links[sibling->id].next_sibling;
        }
        *link = PROFILE_ROOT;
    }
    free(siblings.items);
}

struct tree tree_of(const struct profile *profile, enum tree_order order)
{
    struct tree_links *links = xcalloc(profile->nodes.count, sizeof(*links));
    for (node_id id = profile->nodes.count - 1; id != PROFILE_ROOT; id--) {
        node_id *first = &links[profile->nodes.items[id].parent].first_child;
        links[id].next_sibling = *first;
        *first = id;
    }
    if (order == TREE_BY_NAME)
        sort_by_name(profile, links);
    return (struct tree){ profile->nodes.items, links };
}

void tree_release(struct tree *tree)
{
    free(take(&tree->links));
}

double *tree_totals(const struct profile *profile, const double *weights)
{
    const struct node *nodes = profile->nodes.items;
    double *totals = xcalloc(profile->nodes.count, sizeof(*totals));
    for (node_id id = profile->nodes.count; id-- > 0;) {
        totals[id] += weights ? weights[id] : nodes[id].weight;
        if (id != PROFILE_ROOT)
            totals[nodes[id].parent] += totals[id];
    }
    return totals;
}
