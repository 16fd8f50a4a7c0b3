/* A tree of stacks, in which each node is a number below its parent: a name, or a frame. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An index into `items`. A node always comes after its parent. */
typedef uint32_t node_id;

enum {
    PROFILE_ROOT = 0
};

struct node {
    node_id parent;
    uint32_t name;
    /* Of the stacks that end here. Fractional only from text; whole sums are exact up to 2^53. */
    double weight;
};

/* It can be used as an ARRAY. */
struct nodes {
    struct node *items;
    size_t count, capacity;
    node_id *slots; /* finds a node by parent and name */
    /* A byte of each slot's hash, or 0 if it is free. A search reads these, which fit in a cache
     * where the slots and the nodes of a large tree do not. */
    uint8_t *tags;
    size_t slot_count, used_slots;
    /* Once set, a node that would be new is the child of this name instead. */
    bool is_full;
    uint32_t overflow;
};

/* With only a root. */
struct nodes nodes_new(void);
void nodes_release(struct nodes *nodes);

/* Finds or makes the node for `name` under `parent`. Addresses of nodes may move. */
node_id nodes_child(struct nodes *nodes, node_id parent, uint32_t name);

/* PROFILE_ROOT if there is no such node. */
node_id nodes_find_child(const struct nodes *nodes, node_id parent, uint32_t name);

size_t nodes_bytes(const struct nodes *nodes);

/* Leaves only the root, and gives the caller the array as it was, to free. */
struct node *nodes_take(struct nodes *nodes);

/* For a node whose weight and children go to its parent. */
#define NODE_LEFT_OUT UINT32_MAX

struct node_copy {
    const struct node *from;
    size_t count;
    /* The name that node `id` gets below `parent`, which is what its own parent became. It is
     * called in the order of the ids. */
    uint32_t (*rename)(void *context, node_id id, node_id parent);
    void *context;
    const bool *needed; /* unless NULL, only these are copied; a parent is needed if a child is */
    node_id root;       /* what the old root becomes */
};

/* Adds a tree and its weights to another. Returns what each node became; the caller frees that. */
node_id *nodes_copy(struct nodes *into, struct node_copy copy);

/* Marks the parents of the nodes that are needed, and theirs. */
void nodes_need_parents(const struct node *nodes, size_t count, bool *needed);
