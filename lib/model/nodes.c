#include "model/nodes.h"

#include "base/cleanup.h"
#include "base/memory.h"

#include <string.h>

struct nodes nodes_new(void)
{
    struct nodes nodes = { .slot_count = 256 };
    nodes.slots = xcalloc(nodes.slot_count, sizeof(node_id));
    *ARRAY_PUSH(&nodes) = (struct node){ 0 };
    return nodes;
}

void nodes_release(struct nodes *nodes)
{
    free(nodes->items);
    free(nodes->slots);
}

static inline size_t home_of(const struct nodes *nodes, node_id parent, uint32_t name)
{
    uint64_t hash = parent * 0x9e3779b97f4a7c15ULL + name * 0xc2b2ae3d27d4eb4fULL;
    return (hash >> 32) & (nodes->slot_count - 1);
}

static inline node_id *slot_of(const struct nodes *nodes, node_id parent, uint32_t name)
{
    for (size_t at = home_of(nodes, parent, name);; at = (at + 1) & (nodes->slot_count - 1)) {
        node_id *slot = &nodes->slots[at];
        const struct node *node = &nodes->items[*slot];
        if (*slot == PROFILE_ROOT || (node->parent == parent && node->name == name))
            return slot;
    }
}

static void grow_slots(struct nodes *nodes)
{
    free(nodes->slots);
    nodes->slot_count *= 2;
    nodes->slots = xcalloc(nodes->slot_count, sizeof(node_id));
    for (node_id id = 1; id < nodes->count; id++) {
        const struct node *node = &nodes->items[id];
        if (node->parent == id - 1)
            continue;
        /* All differ, so the nodes of the slots on the way need not be fetched. */
        size_t at = home_of(nodes, node->parent, node->name);
        while (nodes->slots[at])
            at = (at + 1) & (nodes->slot_count - 1);
        nodes->slots[at] = id;
    }
}

/* A new stack's frames are added one after another, so most nodes directly follow their parent.
 * Those are found there and take no slot, which saves most of the table and its cache misses. */
static bool is_followed_by(const struct nodes *nodes, node_id parent, uint32_t name)
{
    const struct node *next = &nodes->items[parent + 1];
    return parent + 1 < nodes->count && next->parent == parent && next->name == name;
}

node_id nodes_find_child(const struct nodes *nodes, node_id parent, uint32_t name)
{
    return is_followed_by(nodes, parent, name) ? parent + 1 : *slot_of(nodes, parent, name);
}

node_id nodes_child(struct nodes *nodes, node_id parent, uint32_t name)
{
    if (nodes->is_full) {
        /* Never one under another, or the tree could grow for ever. */
        if (parent != PROFILE_ROOT && nodes->items[parent].name == nodes->overflow)
            return parent;
        name = nodes_find_child(nodes, parent, name) ? name : nodes->overflow;
    }
    if (is_followed_by(nodes, parent, name))
        return parent + 1;
    node_id id = nodes->count;
    if (id != parent + 1) {
        node_id *slot = slot_of(nodes, parent, name);
        if (*slot != PROFILE_ROOT)
            return *slot;
        *slot = id;
        nodes->used_slots++;
    }
    *ARRAY_PUSH(nodes) = (struct node){ .parent = parent, .name = name };
    if (nodes->used_slots * 2 > nodes->slot_count)
        grow_slots(nodes);
    return id;
}

size_t nodes_bytes(const struct nodes *nodes)
{
    return nodes->capacity * sizeof(struct node) + nodes->slot_count * sizeof(node_id);
}

struct node *nodes_take(struct nodes *nodes)
{
    struct node *items = take(&nodes->items);
    nodes_release(nodes);
    *nodes = nodes_new();
    return items;
}

node_id *nodes_copy(struct nodes *into, struct node_copy copy)
{
    node_id *places = xcalloc(copy.count, sizeof(*places));
    places[PROFILE_ROOT] = copy.root;
    into->items[copy.root].weight += copy.from[PROFILE_ROOT].weight;
    for (node_id id = 1; id < copy.count; id++) {
        if (copy.needed && !copy.needed[id])
            continue;
        node_id parent = places[copy.from[id].parent];
        uint32_t name = copy.rename(copy.context, id, parent);
        places[id] = name == NODE_LEFT_OUT ? parent : nodes_child(into, parent, name);
        into->items[places[id]].weight += copy.from[id].weight;
    }
    return places;
}

void nodes_need_parents(const struct node *nodes, size_t count, bool *needed)
{
    for (size_t id = count; --id;)
        needed[nodes[id].parent] |= needed[id];
}
