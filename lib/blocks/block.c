#include "blocks/block.h"

struct block_stack block_stack_of(const struct block *block, const struct block_entry *entry,
                                  frame_list *ids)
{
    struct block_stack stack = {
        block->threads.items[entry->thread], entry->time_ns,         entry->count, entry->weight,
        .frames = block->frames.items,       .second = entry->second
    };
    for (uint32_t i = 0; i < entry->tick_count; i++) {
        const struct block_tick *tick = &block->ticks.items[entry->first_tick + i];
        stack.ticks[tick->tick] = tick->count;
    }
    if (!ids)
        return stack;
    const struct node *nodes = block->nodes.items;
    ids->count = 0;
    for (node_id id = entry->leaf; id != PROFILE_ROOT; id = nodes[id].parent)
        *ARRAY_PUSH(ids) = 0;
    stack.ids = ids->items;
    stack.depth = ids->count;
    for (node_id id = entry->leaf, at = stack.depth; id != PROFILE_ROOT; id = nodes[id].parent)
        ids->items[--at] = nodes[id].name;
    return stack;
}

const char *block_stack_text(const struct block *block, const struct block_entry *entry,
                             struct buffer *text)
{
    const struct shown_node *nodes = block->shown.items, *leaf = &nodes[entry->shown_leaf];
    text->size = 0;
    char *start = buffer_reserve(text, leaf->text_bytes);
    text->size = leaf->text_bytes;
    for (const struct shown_node *node = leaf; node != nodes; node = &nodes[node->parent]) {
        uint32_t at = nodes[node->parent].text_bytes;
        if (node->parent)
            start[at++] = ';';
        memcpy(start + at, block->names.items[node->name], node->text_bytes - at);
    }
    return buffer_text(text);
}

struct cursor block_labels(const struct block *block, const struct block_entry *entry,
                           const char *job, const char *host, struct buffer *set)
{
    const struct block_thread *thread = &block->threads.items[entry->thread];
    set->size = 0;
    labels_add(set, (struct label){ .key = LABEL_HOST, .value = host });
    labels_add(set, (struct label){ .key = LABEL_JOB, .value = job });
    if (thread->pid) {
        labels_add_number(set, LABEL_PID, thread->pid);
        if (thread->tid) /* a task has none */
            labels_add_number(set, LABEL_TID, thread->tid);
        labels_add(set, (struct label){ .key = LABEL_COMM,
                                        .value = block->shown.items[entry->shown_leaf].process });
    }
    labels_add(set, (struct label){ .key = LABEL_THREAD, .value = thread->name });
    labels_add_cgroup(set, thread->cgroup, thread->container);
    return labels_in(set);
}

struct share {
    uint64_t part, whole;
};

/* The share of an entry's samples that came before `edge_ns`. */
static struct share share_before(const struct block_entry *entry, const struct block_tick *ticks,
                                 uint64_t edge_ns)
{
    uint64_t second_ns = entry->time_ns - entry->time_ns % NS_PER_SECOND;
    if (edge_ns <= entry->time_ns)
        return (struct share){ 0, 1 };
    struct share share = { 0 };
    for (uint32_t i = 0; edge_ns - second_ns < NS_PER_SECOND && i < entry->tick_count; i++) {
        share.whole += ticks[i].count;
        if (second_ns + ticks[i].tick * BLOCK_TICK_NS < edge_ns)
            share.part += ticks[i].count;
    }
    return share.whole ? share : (struct share){ 1, 1 };
}

/* As a difference of running totals, so that rounding loses nothing between windows. */
static uint64_t amount_between(uint64_t amount, struct share from, struct share to)
{
    return (unsigned __int128)amount * to.part / to.whole -
           (unsigned __int128)amount * from.part / from.whole;
}

static void cut_entry(struct block *block, struct block_entry *entry, uint64_t start_ns,
                      uint64_t end_ns)
{
    struct block_tick *ticks = entry->tick_count ? &block->ticks.items[entry->first_tick] : NULL;
    struct share from = share_before(entry, ticks, start_ns),
                 to = share_before(entry, ticks, end_ns);
    entry->count = amount_between(entry->count, from, to);
    entry->weight = amount_between(entry->weight, from, to);
    entry->second = amount_between(entry->second, from, to);
    uint64_t passed = 0;
    for (uint32_t i = 0; i < entry->tick_count; i++) {
        uint16_t count = ticks[i].count;
        bool before_start = from.part == from.whole || passed < from.part;
        bool before_end = to.part == to.whole || passed < to.part;
        ticks[i].count = !before_start && before_end ? count : 0;
        passed += count;
    }
}

void block_cut(struct block *block, uint64_t start_ns, uint64_t end_ns)
{
    size_t kept = 0;
    ARRAY_EACH (entry, &block->entries) {
        uint64_t second_ns = entry->time_ns - entry->time_ns % NS_PER_SECOND;
        if (start_ns > second_ns || second_ns + NS_PER_SECOND > end_ns)
            cut_entry(block, entry, start_ns, end_ns);
        if (entry->count || entry->weight || entry->second)
            block->entries.items[kept++] = *entry;
    }
    block->entries.count = kept;
}

void block_release(struct block *block)
{
    free(block->frames.items);
    free(block->nodes.items);
    free(block->names.items);
    free(block->shown.items);
    free(block->threads.items);
    free(block->entries.items);
    free(block->ticks.items);
    free(block->notes.items);
    free(block->bytes);
    free(block->parsed);
    *block = (struct block){ 0 };
}
