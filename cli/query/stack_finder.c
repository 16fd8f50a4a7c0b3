#include "query/stack_finder.h"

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
struct stack_finder stack_finder_new(const struct block *block, struct query_result *result,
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
    return (struct stack_finder){ block,
                                  result,
                                  shown_frames,
                                  names_intern_text(result->names, QUERY_RARE_FRAMES),
                                  hashes,
                                  xcalloc(block->names.count, sizeof(name_id)),
                                  .places = xcalloc(block->shown.count, sizeof(node_id)) };
}

void stack_finder_release(struct stack_finder *finder)
{
    free(finder->hashes);
    free(finder->names);
    free(finder->places);
    free(finder->path.items);
}

/* Most of a fleet's stacks occur once, and would never be shown. So in a large tree, a new stack is
 * kept only each time that those left out weigh a set part of all so far. A frame lacks about that
 * much before it is first kept, and nothing afterwards. This is Estan and Varghese's "sample and
 * hold". */
static bool keeps_new_stack(const struct stack_finder *finder, uint64_t weight)
{
    struct query_result *result = finder->result;
    size_t shown = finder->shown_frames, known = result->node_of_hash.count;
    result->rare_weight += weight;
    /* Once the map is full, a stack that it lacks need not be new. */
    if (shown && known > EXACT_NODES * shown && known < MAX_HASHES &&
        result->rare_weight * KEPT_PARTS * shown < result->placed_weight)
        return false;
    result->rare_weight = 0;
    return true;
}

static node_id add_path(struct stack_finder *finder, node_id node)
{
    struct query_result *result = finder->result;
    while (finder->path.count) {
        uint32_t id = finder->path.items[--finder->path.count];
        uint32_t name = finder->block->shown.items[id].name;
        if (!finder->names[name])
            finder->names[name] =
                names_intern_text(result->names, finder->block->names.items[name]);
        node = finder->places[id] = nodes_child(&result->nodes, node, finder->names[name]);
        if (result->node_of_hash.count < MAX_HASHES)
            map_set_number(&result->node_of_hash, finder->hashes[id], node);
    }
    return node;
}

/* The whole stack of a later entry; and of a nearer one, if that is new, its callers too. */
static void fetch_ahead(const struct stack_finder *finder, const struct block_entry *entry)
{
    const struct map *known = &finder->result->node_of_hash;
    const struct shown_node *shown = finder->block->shown.items;
    uint32_t id = entry[PREFETCH_ENTRIES].shown_leaf;
    __builtin_prefetch(&known->entries[map_home(known, finder->hashes[id])]);
    id = entry[PREFETCH_ENTRIES / 2].shown_leaf;
    if (finder->places[id] || (finder->places[id] = map_number(known, finder->hashes[id])))
        return;
    for (unsigned left = PREFETCH_CALLERS; left-- && (id = shown[id].parent);)
        __builtin_prefetch(&known->entries[map_home(known, finder->hashes[id])]);
}

node_id stack_finder_node(struct stack_finder *finder, const struct block_entry *entry,
                          uint64_t weight)
{
    const struct block *block = finder->block;
    struct query_result *result = finder->result;
    const struct map *known = &result->node_of_hash;
    if (known->count && block->entries.items + block->entries.count - entry > PREFETCH_ENTRIES)
        fetch_ahead(finder, entry);
    result->placed_weight += weight;
    finder->path.count = 0;
    uint32_t id = entry->shown_leaf;
    for (; id && !finder->places[id]; id = block->shown.items[id].parent) {
        if ((finder->places[id] = map_number(known, finder->hashes[id])))
            break;
        *ARRAY_PUSH(&finder->path) = id;
    }
    if (finder->path.count && !keeps_new_stack(finder, weight))
        return nodes_child(&result->nodes, finder->places[id], finder->rare_frames);
    return add_path(finder, finder->places[id]);
}
