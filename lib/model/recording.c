#include "model/recording.h"

struct recording *recording_new(void)
{
    struct recording *recording = xmalloc(sizeof(*recording));
    *recording = (struct recording){
        .nodes = nodes_new(),
        .label_sets = names_new(),
        .max_bytes = SIZE_MAX,
        .detail = DETAIL_EVERYTHING,
    };
    return recording;
}

void recording_free(struct recording *recording)
{
    if (!recording)
        return;
    frame_table_release(&recording->frames);
    nodes_release(&recording->nodes);
    names_free(recording->label_sets);
    free(recording->samples.items);
    map_release(&recording->sample_of_key);
    free(recording);
}

size_t recording_bytes(const struct recording *recording)
{
    return frame_table_bytes(&recording->frames) + nodes_bytes(&recording->nodes) +
           names_bytes(recording->label_sets) +
           recording->samples.capacity * sizeof(struct recorded_sample) +
           recording->sample_of_key.capacity * sizeof(struct map_entry);
}

void recording_check_size(struct recording *recording)
{
    size_t bytes = recording_bytes(recording);
    if (bytes > recording->max_bytes / 2 && recording->detail.everything) {
        recording->detail.everything = false;
        /* Or new stacks, which lack it, would not be found among the old ones. */
        AUTO(recording_free) struct recording *old = xmalloc(sizeof(*old));
        AUTO(free) struct recording *empty = recording_new();
        *old = *recording;
        *recording = *empty;
        recording->detail = old->detail;
        recording->is_ordered = old->is_ordered;
        recording_add_all(recording, old, NULL);
        recording->max_bytes = old->max_bytes;
        recording->lacks_detail = true;
        bytes = recording_bytes(recording);
    }
    if (bytes > recording->max_bytes && !recording->nodes.is_full) {
        struct frame overflow = frame_of_kind(FUNCTION_KIND_STATE, FRAME_OVERFLOW);
        recording->nodes.overflow = frame_table_add(&recording->frames, &overflow);
        recording->nodes.is_full = true;
    }
}

frame_id recording_frame(struct recording *recording, const struct frame *frame)
{
    struct frame kept = *frame;
    if (!detail_has_frames(recording->detail)) {
        if (frame->flags & FRAME_IS_COVERED)
            return NODE_LEFT_OUT;
        kept.line = frame->flags & FRAME_SHOWS_LINE ? frame->line : 0;
    }
    if (recording->nodes.is_full)
        return frame_table_find(&recording->frames, &kept) ?: recording->nodes.overflow;
    return frame_table_add(&recording->frames, &kept);
}

name_id recording_labels(struct recording *recording, struct cursor set)
{
    AUTO(buffer_release) struct buffer kept = { 0 };
    for (struct label label; labels_next(&set, &label);)
        if (recording->detail.everything || recording->detail.labels & label_bit(label.key))
            labels_add(&kept, label);
    return (recording->nodes.is_full
                ? names_find(recording->label_sets, buffer_text(&kept), kept.size)
                : names_intern(recording->label_sets, buffer_text(&kept), kept.size));
}

void recording_add(struct recording *recording, struct recorded_sample sample)
{
    const struct nodes *nodes = &recording->nodes;
    if (nodes->is_full && nodes->items[sample.leaf].name == nodes->overflow)
        recording->overflowed += sample.count;
    uint64_t key = (uint64_t)sample.leaf << 32 | sample.labels;
    size_t number = map_number(&recording->sample_of_key, key);
    if (number && (!recording->is_ordered || number == recording->samples.count)) {
        recording->samples.items[number - 1].count += sample.count;
        recording->samples.items[number - 1].weight += sample.weight;
        recording->samples.items[number - 1].second += sample.second;
        return;
    }
    *ARRAY_PUSH(&recording->samples) = sample;
    map_set_number(&recording->sample_of_key, key, recording->samples.count);
}

node_id recording_stack_of_word(struct recording *recording, const char *word)
{
    return nodes_child(&recording->nodes, PROFILE_ROOT,
                       frame_table_parse(&recording->frames, word, strlen(word)));
}

bool *recording_used_nodes(const struct recording *recording)
{
    bool *used = xcalloc(recording->nodes.count, sizeof(*used));
    ARRAY_EACH (sample, &recording->samples)
        used[sample->leaf] = true;
    nodes_need_parents(recording->nodes.items, recording->nodes.count, used);
    return used;
}

struct import {
    struct recording *into;
    const struct node *nodes;
    const struct frame *frames;
    frame_id *known;
};

static frame_id import_frame(void *context, node_id id, node_id parent)
{
    (void)parent;
    struct import *import = context;
    frame_id old = import->nodes[id].name;
    if (!import->known[old])
        import->known[old] = recording_frame(import->into, &import->frames[old]);
    return import->known[old];
}

node_id *recording_add_stacks(struct recording *recording, struct node_copy copy,
                              const struct frame *frames, size_t frame_count)
{
    AUTO(free) frame_id *known = xcalloc(frame_count + 1, sizeof(*known));
    struct import import = { recording, copy.from, frames, known };
    copy.rename = import_frame;
    copy.context = &import;
    return nodes_copy(&recording->nodes, copy);
}

void recording_add_all(struct recording *into, const struct recording *from,
                       const struct frame *root)
{
    if (!from->samples.count)
        return;
    struct node_copy copy = { .from = from->nodes.items, .count = from->nodes.count };
    if (root)
        copy.root = nodes_child(&into->nodes, PROFILE_ROOT, recording_frame(into, root));
    AUTO(free)
    node_id *places =
        recording_add_stacks(into, copy, from->frames.all.items, from->frames.all.count);
    AUTO(free) name_id *sets = xcalloc(names_count(from->label_sets), sizeof(*sets));
    for (name_id id = 1; id < names_count(from->label_sets); id++)
        sets[id] = recording_labels(into, recording_label_set(from, id));
    ARRAY_EACH (sample, &from->samples)
        recording_add(into,
                      (struct recorded_sample){ places[sample->leaf], sets[sample->labels],
                                                sample->count, sample->weight, sample->second });
}

struct reshaper {
    struct reshaping reshaping;
    const struct node *old;
};

static frame_id reshape_node(void *context, node_id id, node_id parent)
{
    const struct reshaper *reshaper = context;
    const struct reshaping *reshaping = &reshaper->reshaping;
    return reshaping->rename ? reshaping->rename(reshaping->context, reshaper->old, id, parent)
                             : reshaper->old[id].name;
}

void recording_reshape(struct recording *recording, struct reshaping reshaping)
{
    size_t node_count = recording->nodes.count, sample_count = recording->samples.count;
    AUTO(free) struct node *old = nodes_take(&recording->nodes);
    AUTO(free) struct recorded_sample *samples = take(&recording->samples.items);
    recording->samples.count = recording->samples.capacity = 0;
    map_release(&recording->sample_of_key);
    struct reshaper reshaper = { reshaping, old };
    AUTO(free)
    node_id *places =
        nodes_copy(&recording->nodes, (struct node_copy){ old, node_count, .rename = reshape_node,
                                                          .context = &reshaper });
    for (struct recorded_sample *sample = samples; sample && sample < samples + sample_count;
         sample++) {
        node_id old_leaf = sample->leaf;
        sample->leaf = places[old_leaf];
        if (!reshaping.keeps || reshaping.keeps(reshaping.context, old_leaf, sample))
            recording_add(recording, *sample);
    }
}

static frame_id replace_frame(void *context, const struct node *old, node_id id, node_id parent)
{
    (void)parent;
    const frame_id *new_frames = context;
    return new_frames[old[id].name] ?: old[id].name;
}

void recording_replace_frames(struct recording *recording, const frame_id *new_frames)
{
    recording_reshape(recording,
                      (struct reshaping){ .rename = replace_frame, .context = (void *)new_frames });
}
