#include "model/nodes.h"

#include "base/cleanup.h"
#include "base/memory.h"

#include <string.h>

static void make_slots(struct nodes *nodes, size_t count)
{
    free(nodes->slots);
    free(nodes->tags);
    nodes->slot_count = count;
    nodes->slots = xreallocarray(NULL, count, sizeof(*nodes->slots));
    nodes->tags = xcalloc(count, sizeof(*nodes->tags));
}

struct nodes nodes_new(void)
{
    struct nodes nodes = { 0 };
    make_slots(&nodes, 256);
    *ARRAY_PUSH(&nodes) = (struct node){ 0 };
    return nodes;
}

void nodes_release(struct nodes *nodes)
{
    free(nodes->items);
    free(nodes->slots);
    free(nodes->tags);
}

struct place {
    size_t at;
    uint8_t tag;
};

/* The slot that holds the node, or the free one where it belongs. */
static inline struct place place_of(const struct nodes *nodes, node_id parent, uint32_t name)
{
    size_t mask = nodes->slot_count - 1;
    uint64_t hash = parent * 0x9e3779b97f4a7c15ULL + name * 0xc2b2ae3d27d4eb4fULL;
    struct place place = { (hash >> 32) & mask, (hash >> 24) | 1 };
    for (; nodes->tags[place.at]; place.at = (place.at + 1) & mask) {
        if (nodes->tags[place.at] != place.tag)
            continue;
        const struct node *node = &nodes->items[nodes->slots[place.at]];
        if (node->parent == parent && node->name == name)
            break;
    }
    return place;
}

static inline void fill_slot(struct nodes *nodes, struct place place, node_id id)
{
    nodes->tags[place.at] = place.tag;
    nodes->slots[place.at] = id;
}

static void grow_slots(struct nodes *nodes)
{
    make_slots(nodes, 2 * nodes->slot_count);
    for (node_id id = 1; id < nodes->count; id++) {
        const struct node *node = &nodes->items[id];
        if (node->parent != id - 1)
            fill_slot(nodes, place_of(nodes, node->parent, node->name), id);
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
    if (is_followed_by(nodes, parent, name))
        return parent + 1;
    size_t at = place_of(nodes, parent, name).at;
    return nodes->tags[at] ? nodes->slots[at] : PROFILE_ROOT;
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
        struct place place = place_of(nodes, parent, name);
        if (nodes->tags[place.at])
            return nodes->slots[place.at];
        fill_slot(nodes, place, id);
        nodes->used_slots++;
    }
    *ARRAY_PUSH(nodes) = (struct node){ .parent = parent, .name = name };
    if (nodes->used_slots * 2 > nodes->slot_count)
        grow_slots(nodes);
    return id;
}

size_t nodes_bytes(const struct nodes *nodes)
{
    return nodes->capacity * sizeof(struct node) +
           nodes->slot_count * (sizeof(*nodes->slots) + sizeof(*nodes->tags));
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
