#include "query/bars.h"

#include "base/map.h"
#include "base/spell.h"
#include "base/text.h"

#include <sys/param.h>

void bars_release(struct bars *bars)
{
    ARRAY_EACH (name, &bars->names)
        free(*name);
    free(bars->names.items);
    free(bars->all.items);
}

/* By node. */
struct weights {
    int64_t *totals[2];
    size_t count;
    const struct node *nodes;
    name_id rare_frames;
};

static void weights_release(struct weights *weights)
{
    free(weights->totals[0]);
    free(weights->totals[1]);
}
DEFINE_AUTO_VALUE(weights_release, struct weights)

static int64_t whole(double weight)
{
    return weight < 0x1p62 ? (int64_t)weight : 0;
}

static struct weights weigh(struct query_result *left, const struct query_result *right)
{
    size_t right_count = right ? right->nodes.count : 0;
    AUTO(free) node_id *places = xcalloc(right_count + 1, sizeof(*places));
    for (node_id id = 1; id < right_count; id++) {
        const struct node *node = &right->nodes.items[id];
        name_id name = names_intern_text(left->names, names_text(right->names, node->name));
        places[id] = nodes_child(&left->nodes, places[node->parent], name);
    }
    size_t count = left->nodes.count;
    struct weights weights = { { xcalloc(count, sizeof(int64_t)), xcalloc(count, sizeof(int64_t)) },
                               count,
                               left->nodes.items,
                               names_intern_text(left->names, QUERY_RARE_FRAMES) };
    for (node_id id = 1; id < right_count; id++)
        weights.totals[1][places[id]] += whole(right->nodes.items[id].weight);
    for (node_id id = count - 1; id; id--) {
        const struct node *node = &left->nodes.items[id];
        weights.totals[0][id] += whole(node->weight);
        for (unsigned side = 0; side < (right ? 2 : 1); side++)
            weights.totals[side][node->parent] += weights.totals[side][id];
    }
    return weights;
}

static int64_t size_of(const struct weights *weights, node_id id)
{
    if (weights->nodes[id].name == weights->rare_frames)
        return 0;
    return MAX(weights->totals[0][id], weights->totals[1][id]);
}

/* The size of the smallest node that is kept, and how many of that size are. */
static int64_t least_size(const struct weights *weights, size_t most, size_t *ties)
{
    most = MIN(most, weights->count);
    AUTO(free) int64_t *heap = xcalloc(most, sizeof(*heap)); /* of the largest, least first */
    for (node_id id = 1; id < weights->count; id++) {
        int64_t size = size_of(weights, id);
        if (size <= *heap)
            continue;
        size_t at = 0;
        for (size_t child; (child = 2 * at + 1) < most; at = child) {
            child += child + 1 < most && heap[child + 1] < heap[child];
            if (heap[child] >= size)
                break;
            heap[at] = heap[child];
        }
        heap[at] = size;
    }
    for (size_t i = 0; *heap && i < most; i++)
        *ties += heap[i] == *heap;
    return *heap;
}

struct making {
    const struct query_result *result;
    struct bars *bars;
    struct map index_of_name;
};

static uint32_t name_index(struct making *making, name_id name)
{
    if (!map_number(&making->index_of_name, name)) {
        struct buffer text = { 0 };
        text_add_printable(&text, names_text(making->result->names, name));
        map_set_number(&making->index_of_name, name, making->bars->names.count);
        *ARRAY_PUSH(&making->bars->names) = buffer_take_text(&text);
    }
    return map_number(&making->index_of_name, name);
}

static void add_bar(struct making *making, uint32_t parent, name_id name, const int64_t totals[2])
{
    struct bars *bars = making->bars;
    struct bar bar = { parent, name_index(making, name), bars->all.items[parent].level + 1,
                       .total = { totals[0], totals[1] }, .self = { totals[0], totals[1] } };
    for (unsigned side = 0; side < 2; side++)
        bars->all.items[parent].self[side] -= totals[side];
    *ARRAY_PUSH(&bars->all) = bar;
}

/* A parent is as large as its child and comes before it, so it is kept if the child is. */
static void keep_largest(struct making *making, const struct weights *weights, size_t most,
                         name_id other)
{
    size_t ties = 0;
    int64_t least = least_size(weights, most, &ties);
    AUTO(free) uint32_t *bar_of = xcalloc(weights->count, sizeof(*bar_of));
    AUTO(free) int64_t(*rests)[2] = xcalloc(MIN(most, weights->count) + 1, sizeof(*rests));
    for (node_id id = 1; id < weights->count; id++) {
        const struct node *node = &making->result->nodes.items[id];
        uint32_t parent = bar_of[node->parent];
        if (!parent && node->parent)
            continue;
        const int64_t totals[2] = { weights->totals[0][id], weights->totals[1][id] };
        if (size_of(weights, id) > least || (size_of(weights, id) == least && ties && ties--)) {
            bar_of[id] = making->bars->all.count;
            add_bar(making, parent, node->name, totals);
        } else {
            rests[parent][0] += totals[0];
            rests[parent][1] += totals[1];
        }
    }
    for (size_t i = 0, count = making->bars->all.count; i < count; i++)
        if (rests[i][0] || rests[i][1])
            add_bar(making, i, other, rests[i]);
}

static int by_parent_and_name(const void *left, const void *right, void *context)
{
    const struct bars *bars = context;
    const struct bar *a = &bars->all.items[*(const uint32_t *)left],
                     *b = &bars->all.items[*(const uint32_t *)right];
    return a->parent != b->parent ? (a->parent < b->parent ? -1 : 1)
                                  : strcmp(bars->names.items[a->name], bars->names.items[b->name]);
}

/* Breadth first. A bar's callees stand at its right, after its own weight. */
static void lay_out(struct bars *bars)
{
    size_t count = bars->all.count;
    const struct bar *old = bars->all.items;
    AUTO(free) uint32_t *order = xcalloc(count, sizeof(*order));
    AUTO(free) uint32_t *first_child = xcalloc(count, sizeof(*first_child)); /* in `order` */
    AUTO(free) uint32_t *old_index = xcalloc(count, sizeof(*old_index));
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order + 1, count - 1, sizeof(*order), by_parent_and_name, bars);
    for (uint32_t i = count - 1; i; i--)
        first_child[old[order[i]].parent] = i;

    struct bar *laid = xcalloc(count, sizeof(*laid));
    laid[0] = old[0];
    for (uint32_t parent = 0, next = 1; parent < next; parent++) {
        int64_t starts[2] = { laid[parent].start[0] + laid[parent].self[0],
                              laid[parent].start[1] + laid[parent].self[1] };
        for (uint32_t i = first_child[old_index[parent]];
             i && i < count && old[order[i]].parent == old_index[parent]; i++, next++) {
            laid[next] = old[old_index[next] = order[i]];
            laid[next].parent = parent;
            for (unsigned side = 0; side < 2; side++) {
                laid[next].start[side] = starts[side];
                starts[side] += laid[next].total[side];
            }
        }
    }
    free(bars->all.items);
    bars->all.items = laid;
    bars->all.capacity = count;
}

/* Grafana has no place for notes, and a total must not pass for whole if it is not. */
static char *name_root(const struct query_result *left, const struct query_result *right)
{
    struct buffer name = { 0 };
    uint64_t lost = left->lost_samples + (right ? right->lost_samples : 0);
    const struct names *problems =
        right && names_count(left->problems) == 1 ? right->problems : left->problems;
    size_t count = names_count(problems) - 1;
    buffer_add_text(&name, lost || count ? "total (" : "total");
    if (lost) {
        spell_grouped(&name, lost);
        buffer_add_text(&name, count ? " samples are missing; " : " samples are missing)");
    }
    if (count) {
        buffer_add_text(&name, "incomplete: ");
        text_add_printable(&name, names_text(problems, 1));
        buffer_printf(&name, count > 1 ? "; and %zu more problems)" : ")", count - 1);
    }
    return buffer_take_text(&name);
}

void bars_make(struct query_result *left, const struct query_result *right, size_t most,
               struct bars *bars)
{
    AUTO(weights_release) struct weights weights = weigh(left, right);
    bars->sides = right ? 2 : 1;
    *ARRAY_PUSH(&bars->names) = name_root(left, right);
    int64_t totals[2] = { weights.totals[0][PROFILE_ROOT], weights.totals[1][PROFILE_ROOT] };
    *ARRAY_PUSH(&bars->all) =
        (struct bar){ .total = { totals[0], totals[1] }, .self = { totals[0], totals[1] } };
    struct making making = { left, bars, { 0 } };
    keep_largest(&making, &weights, most, names_intern_text(left->names, "other"));
    map_release(&making.index_of_name);
    lay_out(bars);
}

size_t bars_level(const struct bars *bars, size_t first,
                  void (*add)(struct buffer *out, uint64_t number), struct buffer *out)
{
    const struct bar *all = bars->all.items, *bar = &all[first];
    for (int64_t ends[2] = { 0 }; bar < all + bars->all.count && bar->level == all[first].level;
         bar++) {
        for (unsigned side = 0; side < bars->sides; side++) {
            add(out, bar->start[side] - ends[side]);
            add(out, bar->total[side]);
            add(out, bar->self[side]);
            ends[side] = bar->start[side] + bar->total[side];
        }
        add(out, bar->name);
    }
    return bar - all;
}

int64_t bars_max_self(const struct bars *bars)
{
    int64_t most = 0;
    ARRAY_EACH (bar, &bars->all)
        most = MAX(most, MAX(bar->self[0], bar->self[1]));
    return most;
}
