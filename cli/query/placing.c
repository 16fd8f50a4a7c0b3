#include "query/placing.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    /* These two are for each frame that will be shown. */
    EXACT_NODES = 64,
    KEPT_PARTS = 8,

    MAX_HASHES = 5 << 20, /* which fill a map of 128 MiB */
    PREFETCH_ENTRIES = 8,
    PREFETCH_CALLERS = 8,
};

/* A walk down a large tree waits for memory at each frame. A hash finds a whole stack at once, and
 * can be fetched ahead. Of five million, two share a hash once in a million times. */
struct placing placing_new(const struct block *block, struct query_result *result,
                           size_t shown_frames)
{
    query_result_check_size(result);
    AUTO(free) uint64_t *of_name = xreallocarray(NULL, block->names.count, sizeof(*of_name));
    for (size_t i = 0; i < block->names.count; i++)
        of_name[i] = XXH3_64bits(block->names.items[i], strlen(block->names.items[i]));
    uint64_t *hashes = xreallocarray(NULL, block->shown.count, sizeof(*hashes));
    hashes[0] = 0;
    for (size_t id = 1; id < block->shown.count; id++) {
        const struct shown_node *node = &block->shown.items[id];
        hashes[id] = hash_combine(hashes[node->parent], of_name[node->name]);
    }
    return (struct placing){ block,
                             result,
                             shown_frames,
                             names_intern_text(result->names, QUERY_RARE_FRAMES),
                             hashes,
                             xcalloc(block->names.count, sizeof(name_id)),
                             .places = xcalloc(block->shown.count, sizeof(node_id)) };
}

void placing_release(struct placing *placing)
{
    free(placing->hashes);
    free(placing->names);
    free(placing->places);
    free(placing->path.items);
}

/* Most of a fleet's stacks occur once, and would never be shown. So in a large tree, a new stack is
 * kept only each time that those left out weigh a set part of all so far. A frame lacks about that
 * much before it is first kept, and nothing afterwards. This is Estan and Varghese's "sample and
 * hold". */
static bool keeps_new_stack(const struct placing *placing, uint64_t weight)
{
    struct query_result *result = placing->result;
    size_t shown = placing->shown_frames, known = result->node_of_hash.count;
    result->rare_weight += weight;
    /* Once the map is full, a stack that it lacks need not be new. */
    if (shown && known > EXACT_NODES * shown && known < MAX_HASHES &&
        result->rare_weight * KEPT_PARTS * shown < result->placed_weight)
        return false;
    result->rare_weight = 0;
    return true;
}

static node_id add_path(struct placing *placing, node_id node)
{
    struct query_result *result = placing->result;
    while (placing->path.count) {
        uint32_t id = placing->path.items[--placing->path.count];
        uint32_t name = placing->block->shown.items[id].name;
        if (!placing->names[name])
            placing->names[name] =
                names_intern_text(result->names, placing->block->names.items[name]);
        node = placing->places[id] = nodes_child(&result->nodes, node, placing->names[name]);
        if (result->node_of_hash.count < MAX_HASHES)
            map_set_number(&result->node_of_hash, placing->hashes[id], node);
    }
    return node;
}

/* The whole stack of a later entry; and of a nearer one, if that is new, its callers too. */
static void fetch_ahead(const struct placing *placing, const struct block_entry *entry)
{
    const struct map *known = &placing->result->node_of_hash;
    const struct shown_node *shown = placing->block->shown.items;
    uint32_t id = entry[PREFETCH_ENTRIES].shown_leaf;
    __builtin_prefetch(&known->entries[map_home(known, placing->hashes[id])]);
    id = entry[PREFETCH_ENTRIES / 2].shown_leaf;
    if (placing->places[id] || (placing->places[id] = map_number(known, placing->hashes[id])))
        return;
    for (unsigned left = PREFETCH_CALLERS; left-- && (id = shown[id].parent);)
        __builtin_prefetch(&known->entries[map_home(known, placing->hashes[id])]);
}

node_id placing_node(struct placing *placing, const struct block_entry *entry, uint64_t weight)
{
    const struct block *block = placing->block;
    struct query_result *result = placing->result;
    const struct map *known = &result->node_of_hash;
    if (known->count && block->entries.items + block->entries.count - entry > PREFETCH_ENTRIES)
        fetch_ahead(placing, entry);
    result->placed_weight += weight;
    placing->path.count = 0;
    uint32_t id = entry->shown_leaf;
    for (; id && !placing->places[id]; id = block->shown.items[id].parent) {
        if ((placing->places[id] = map_number(known, placing->hashes[id])))
            break;
        *ARRAY_PUSH(&placing->path) = id;
    }
    if (placing->path.count && !keeps_new_stack(placing, weight))
        return nodes_child(&result->nodes, placing->places[id], placing->rare_frames);
    return add_path(placing, placing->places[id]);
}
