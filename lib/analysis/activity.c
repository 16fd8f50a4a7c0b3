#include "analysis/activity.h"

#include "base/text.h"

#include <sys/param.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Of one interval's weight: a function that has less is not worth finding the module of. */
#define TELLING_SHARE 0.01
/* Of one block's weight: a call that has less is not worth counting as a pair. Most have less. */
#define LEAST_PAIR_SHARE 0.0005

enum {
    /* Beyond these, the lightest count as absent. They have less than a 16,000th of the weight
     * times the depth of a stack. */
    MAX_BATCH_CELLS = 16384,
    MAX_ITEMS = 4 << 20,
    MAX_PATH_NODES = 8 << 20,
    TELLING_SAMPLES = 3,
    PREFETCH_NODES = 6,
};

struct activity *activity_new(interval_list intervals)
{
    struct activity *activity = xcalloc(1, sizeof(*activity));
    activity->intervals = intervals;
    activity->seconds = xcalloc(intervals.count + 1, sizeof(*activity->seconds));
    activity->paths = nodes_new();
    activity->names = names_new();
    *ARRAY_PUSH(&activity->items) = (struct item){ 0 };
    *ARRAY_PUSH(&activity->tallies) = (struct tally){ 0 };
    *ARRAY_PUSH(&activity->functions) = (struct named_function){ .name = "" };
    return activity;
}

void activity_free(struct activity *activity)
{
    if (!activity)
        return;
    free(activity->intervals.items);
    free(activity->seconds);
    free(activity->items.items);
    free(activity->functions.items);
    nodes_release(&activity->paths);
    free(activity->batches.items);
    free(activity->cells.items);
    names_free(activity->names);
    map_release(&activity->item_of_key);
    free(activity->tallies.items);
    free(activity);
}

double interval_share(struct interval interval, const struct block *block,
                      const struct block_entry *entry)
{
    uint64_t second_ns = entry->time_ns - entry->time_ns % NS_PER_SECOND;
    if (second_ns >= interval.end_ns || second_ns + NS_PER_SECOND <= interval.start_ns)
        return 0;
    if (second_ns >= interval.start_ns && second_ns + NS_PER_SECOND <= interval.end_ns)
        return 1;
    double inside = 0, all = 0;
    for (uint32_t i = 0; i < entry->tick_count; i++) {
        struct block_tick tick = block->ticks.items[entry->first_tick + i];
        uint64_t time_ns = second_ns + tick.tick * BLOCK_TICK_NS + BLOCK_TICK_NS / 2;
        inside += time_ns >= interval.start_ns && time_ns < interval.end_ns ? tick.count : 0;
        all += tick.count;
    }
    return all ? inside / all
               : entry->time_ns >= interval.start_ns && entry->time_ns < interval.end_ns;
}

size_t interval_find(const interval_list *intervals, uint64_t time_ns)
{
    size_t low = 0, high = intervals->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (intervals->items[middle].end_ns > time_ns)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* A function is the same whatever line ran, and whether or not it was inlined. */
static void spell_key(const struct function *function, struct buffer *key)
{
    key->size = 0;
    buffer_add_string(key, function->name);
    buffer_add_text(key, function->file ?: "");
}

static uint64_t hash_of(const char *name, const char *file)
{
    return XXH3_64bits_withSeed(name, strlen(name), file ? XXH3_64bits(file, strlen(file)) : 0);
}

static name_id add_name(struct activity *activity, const struct frame *frame)
{
    const struct function *function = &frame->function;
    AUTO(buffer_release) struct buffer key = { 0 };
    spell_key(function, &key);
    name_id name = names_intern(activity->names, key.data, key.size);
    if (name < activity->functions.count)
        return name;
    const char *text = names_text(activity->names, name);
    enum code_origin origin = code_origin_of(function);
    *ARRAY_PUSH(&activity->functions) = (struct named_function){
        text,
        function->file ? text + strlen(text) + 1 : NULL,
        frame->line,
        origin,
        .is_language = origin != CODE_NONE && (function->kind == FUNCTION_KIND_SCRIPT ||
                                               function->kind == FUNCTION_KIND_JIT),
        .is_unnamed = frame->flags & FRAME_IS_UNNAMED,
        .lacks_module = function->kind == FUNCTION_KIND_NATIVE && origin == CODE_OWN,
    };
    return name;
}

void activity_learn_modules(struct activity *activity, const struct block *block)
{
    AUTO(buffer_release) struct buffer key = { 0 };
    ARRAY_EACH (frame, &block->frames) {
        struct function shown = frame->function;
        if (!shown.name || shown.kind != FUNCTION_KIND_NATIVE)
            continue;
        shown.file = frame->flags & FRAME_SHOWS_LINE ? shown.file : NULL;
        spell_key(&shown, &key);
        struct named_function *known =
            &activity->functions.items[names_find(activity->names, key.data, key.size)];
        if (known->lacks_module)
            known->origin = code_origin_of(&frame->function);
        known->lacks_module = false;
    }
}

/* Of a million functions, two share a key once in 30 million times. */
static uint64_t function_key(item_id process, uint64_t hash)
{
    return hash + process;
}

static item_id add_item(struct activity *activity, uint64_t key, struct item item)
{
    if (activity->items.count >= MAX_ITEMS)
        return 0;
    item_id id = activity->items.count;
    item.process = item.process ?: id;
    *ARRAY_PUSH(&activity->items) = item;
    *ARRAY_PUSH(&activity->tallies) = (struct tally){ 0 };
    map_set_number(&activity->item_of_key, key, id);
    return id;
}

item_id activity_find(const struct activity *activity, item_id process, name_id name)
{
    const struct named_function *function = &activity->functions.items[name];
    return map_number(&activity->item_of_key,
                      function_key(process, hash_of(function->name, function->file)));
}

/* What a node of a block stands for. */
struct place {
    item_id process, function, pair;
    node_id path;
    node_id first_child, next_sibling;
    float weight;
    bool repeats_function, repeats_pair; /* a caller is the same, and has counted its weight */
};

/* What one of a block's names was last, which spares most look-ups. */
struct recent_use {
    uint64_t hash;
    item_id process, function;
};

struct adder {
    struct activity *activity;
    const struct block *block;
    struct place *places;
    struct recent_use *uses;
};

static item_id function_of(struct adder *adder, item_id process, uint32_t frame)
{
    struct activity *activity = adder->activity;
    struct recent_use *use = &adder->uses[frame];
    if (use->function && use->process == process)
        return use->function;
    uint64_t key = function_key(process, use->hash);
    use->process = process;
    use->function = map_number(&activity->item_of_key, key);
    if (!use->function && activity->items.count < MAX_ITEMS) {
        name_id name = add_name(activity, &adder->block->frames.items[frame]);
        use->function = add_item(activity, key, (struct item){ process, .name = name });
    }
    return use->function;
}

static item_id pair_of(struct activity *activity, item_id caller, item_id callee)
{
    uint64_t key = (uint64_t)caller << 32 | callee;
    const struct item *known = &activity->items.items[callee];
    return map_number(&activity->item_of_key, key)
               ?: add_item(activity, key,
                           (struct item){ known->process, caller, callee, .name = known->name });
}

static void place_nodes(struct adder *adder)
{
    const struct block *block = adder->block;
    struct place *places = adder->places;
    const struct map *map = &adder->activity->item_of_key;
    ARRAY_EACH (entry, &block->entries)
        places[entry->leaf].weight += entry->weight;
    for (node_id id = block->nodes.count; --id;)
        places[block->nodes.items[id].parent].weight += places[id].weight;
    for (node_id id = 1; id < block->nodes.count; id++) {
        const struct node *node = &block->nodes.items[id];
        struct place *place = &places[id], *parent = &places[node->parent];
        /* Nodes come in runs of one process. */
        if (id + PREFETCH_NODES < block->nodes.count && map->count) {
            uint64_t hash = adder->uses[node[PREFETCH_NODES].name].hash;
            __builtin_prefetch(&map->entries[map_home(map, function_key(parent->process, hash))]);
        }
        bool is_heavy = place->weight >= LEAST_PAIR_SHARE * places[PROFILE_ROOT].weight;
        place->weight = 0;
        place->next_sibling = parent->first_child;
        parent->first_child = id;
        if (!parent->process && !block->shown.items[id].process)
            continue;
        place->function = function_of(adder, parent->process, node->name);
        place->process = parent->process ?: place->function;
        if (is_heavy && parent->function && place->function)
            place->pair = pair_of(adder->activity, parent->function, place->function);
    }
}

/* Finds recursion, in one walk of the tree. */
static void mark_repeats(struct adder *adder)
{
    const struct node *nodes = adder->block->nodes.items;
    struct place *places = adder->places;
    struct tally *tallies = adder->activity->tallies.items;
    for (node_id id = places[PROFILE_ROOT].first_child; id;) {
        places[id].repeats_function = tallies[places[id].function].is_open;
        places[id].repeats_pair = places[id].repeats_function && tallies[places[id].pair].is_open;
        tallies[places[id].function].is_open = tallies[places[id].pair].is_open = true;
        node_id next = places[id].first_child;
        for (; id && !next; id = nodes[id].parent) {
            tallies[places[id].function].is_open = places[id].repeats_function;
            tallies[places[id].pair].is_open = places[id].repeats_pair;
            next = places[id].next_sibling;
        }
        id = next;
    }
}

static int by_weight(const void *left, const void *right)
{
    const struct item_weight *a = left, *b = right;
    return (a->weight < b->weight) - (a->weight > b->weight);
}

static void close_batch(struct activity *activity)
{
    if (!activity->batches.count)
        return;
    struct batch *batch = &activity->batches.items[activity->batches.count - 1];
    batch->cell_count = activity->cells.count - batch->first_cell;
    if (!batch->cell_count)
        return;
    struct item_weight *cells = activity->cells.items + batch->first_cell;
    for (size_t i = 0; i < batch->cell_count; i++) {
        cells[i].weight = activity->tallies.items[cells[i].item].weight;
        activity->tallies.items[cells[i].item].weight = 0;
    }
    if (batch->cell_count <= MAX_BATCH_CELLS)
        return;
    qsort(cells, batch->cell_count, sizeof(*cells), by_weight);
    batch->cell_count = MAX_BATCH_CELLS;
    activity->cells.count = batch->first_cell + MAX_BATCH_CELLS;
}

static struct batch *open_batch(struct activity *activity, const void *job, uint32_t interval)
{
    struct batch *last =
        activity->batches.count ? &activity->batches.items[activity->batches.count - 1] : NULL;
    if (last && last->job == job && last->interval == interval)
        return last;
    close_batch(activity);
    last = ARRAY_PUSH(&activity->batches);
    *last = (struct batch){ job, interval, .first_cell = activity->cells.count };
    return last;
}

static node_id path_to(struct adder *adder, node_id leaf)
{
    const struct node *nodes = adder->block->nodes.items;
    struct place *places = adder->places;
    /* The links to children have done their job, and now lead back down. */
    node_id id = leaf;
    for (; places[id].function && !places[id].path; id = nodes[id].parent)
        places[nodes[id].parent].first_child = id;
    while (id != leaf) {
        node_id child = places[id].first_child;
        places[child].path = nodes_child(&adder->activity->paths, places[id].path,
                                         adder->activity->items.items[places[child].function].name);
        id = child;
    }
    return places[leaf].path;
}

static void add_weight(struct adder *adder, item_id id, node_id node)
{
    struct activity *activity = adder->activity;
    float weight = adder->places[node].weight;
    struct tally *tally = &activity->tallies.items[id];
    if (!tally->weight)
        *ARRAY_PUSH(&activity->cells) = (struct item_weight){ .item = id };
    tally->weight += weight;
    if (weight > tally->path_weight && activity->paths.count < MAX_PATH_NODES) {
        activity->items.items[id].path = path_to(adder, node);
        tally->path_weight = weight;
    }
}

/* Returns whether a function that matters lacks its module. */
static bool add_interval(struct adder *adder, const void *job, uint32_t interval)
{
    struct activity *activity = adder->activity;
    const struct block *block = adder->block;
    double weight = 0, samples = 0;
    ARRAY_EACH (entry, &block->entries) {
        double share = interval_share(activity->intervals.items[interval], block, entry);
        adder->places[entry->leaf].weight += share * entry->weight;
        weight += share * entry->weight;
        samples += share * entry->count;
    }
    if (weight <= 0)
        return false;
    struct batch *batch = open_batch(activity, job, interval);
    batch->weight += weight;
    batch->samples += samples;
    double telling = MAX(TELLING_SHARE * weight, MIN(TELLING_SAMPLES / samples, 0.99) * weight);
    bool lacks_module = false;
    for (node_id id = block->nodes.count; --id;) {
        struct place *place = &adder->places[id];
        if (!place->weight)
            continue;
        if (place->function && !place->repeats_function)
            add_weight(adder, place->function, id);
        if (place->pair && !place->repeats_pair)
            add_weight(adder, place->pair, id);
        if (place->pair && place->weight >= telling)
            lacks_module |=
                activity->functions.items[activity->items.items[place->function].name].lacks_module;
        adder->places[block->nodes.items[id].parent].weight += place->weight;
        place->weight = 0;
    }
    return lacks_module;
}

bool activity_add(struct activity *activity, const void *job, const struct block *block)
{
    uint64_t first_ns = UINT64_MAX, last_ns = 0;
    ARRAY_EACH (entry, &block->entries) {
        first_ns = MIN(first_ns, entry->time_ns);
        last_ns = MAX(last_ns, entry->time_ns + NS_PER_SECOND);
    }
    const interval_list *intervals = &activity->intervals;
    size_t interval = interval_find(intervals, first_ns);
    if (interval == intervals->count || intervals->items[interval].start_ns >= last_ns)
        return false;

    AUTO(free) struct place *places = xcalloc(block->nodes.count, sizeof(*places));
    AUTO(free) struct recent_use *uses = xcalloc(block->frames.count, sizeof(*uses));
    struct adder adder = { activity, block, places, uses };
    for (size_t i = 0; i < block->frames.count; i++) {
        const struct function *function = &block->frames.items[i].function;
        uses[i].hash = hash_of(function->name, function->file);
    }
    place_nodes(&adder);
    mark_repeats(&adder);

    bool lacks_module = false;
    for (; interval < intervals->count && intervals->items[interval].start_ns < last_ns; interval++)
        lacks_module |= add_interval(&adder, job, interval);
    return lacks_module;
}

static int by_interval(const void *left, const void *right)
{
    const struct batch *a = left, *b = right;
    return (a->interval > b->interval) - (a->interval < b->interval);
}

void activity_finish(struct activity *activity, const struct map *jobs)
{
    close_batch(activity);
    size_t kept = 0;
    ARRAY_EACH (batch, &activity->batches)
        if (map_number(jobs, (uintptr_t)batch->job))
            activity->batches.items[kept++] = *batch;
    activity->batches.count = kept;
    if (kept)
        qsort(activity->batches.items, kept, sizeof(struct batch), by_interval);
}

double activity_sample_weight(const struct activity *activity)
{
    double weight = 0, samples = 0;
    ARRAY_EACH (batch, &activity->batches) {
        weight += batch->weight;
        samples += batch->samples;
    }
    return samples > 0 ? weight / samples : 1;
}

double *activity_rates(const struct activity *activity, const bool *is_chosen)
{
    double *rates = xcalloc(activity->items.count, sizeof(*rates)), seconds = 0;
    for (size_t interval = 0; interval < activity->intervals.count; interval++)
        seconds += is_chosen[interval] ? activity->seconds[interval] : 0;
    ARRAY_EACH (batch, &activity->batches) {
        if (!is_chosen[batch->interval] || !seconds)
            continue;
        rates[0] += batch->weight / seconds;
        for (size_t i = batch->first_cell; i < batch->first_cell + batch->cell_count; i++)
            rates[activity->cells.items[i].item] += activity->cells.items[i].weight / seconds;
    }
    return rates;
}
