#include "render/groups.h"

#include "base/spell.h"
#include "model/spelling.h"

enum {
    /* A part is the samples of one stack that have the same labels. The labels with most values are
     * left out until the parts are at most this many more than the stacks. */
    MAX_EXTRA_PARTS = 30000,
    MAX_VALUES = 2000,
    MAX_LABELS = 16,
};

struct grouping_label {
    const char *key;
    struct names *frames; /* one for each value */
    name_id *frame_of_set;
    bool is_left_out;
};

struct part {
    name_id set;
    uint32_t next; /* of the same stack: its index + 1, or 0 */
    double weight;
};

struct grouping {
    const struct profile *profile;
    const struct recording *recording;
    node_id *places; /* in the tree, by node of the recording */
    ARRAY(struct grouping_label) labels;
    struct names *sets; /* of the labels that are kept: a name_id for each */
    ARRAY(struct part) parts;
    uint32_t *first_parts; /* by node of the tree, like `next` */
};

static void grouping_release(struct grouping *grouping)
{
    ARRAY_EACH (label, &grouping->labels) {
        names_free(label->frames);
        free(label->frame_of_set);
    }
    free(grouping->labels.items);
    free(grouping->places);
    names_free(grouping->sets);
    free(grouping->parts.items);
    free(grouping->first_parts);
}
DEFINE_AUTO_VALUE(grouping_release, struct grouping)

static size_t value_count(const struct grouping_label *label)
{
    return names_count(label->frames) - 1;
}

static void add_label(struct grouping *grouping, const char *key, const bool *is_used)
{
    size_t set_count = names_count(grouping->recording->label_sets);
    struct grouping_label label = { key, names_new(),
                                    .frame_of_set = xcalloc(set_count, sizeof(name_id)) };
    AUTO(buffer_release) struct buffer name = { 0 }, text = { 0 };
    for (name_id set = 0; set < set_count; set++) {
        if (!is_used[set])
            continue;
        name.size = text.size = 0;
        spelling_add_group(&name, key,
                           labels_find(recording_label_set(grouping->recording, set), key));
        frame_add_name(&text, buffer_text(&name));
        label.frame_of_set[set] = names_intern_text(label.frames, buffer_text(&text));
    }
    label.is_left_out = value_count(&label) > MAX_VALUES;
    if (value_count(&label) > 1) {
        *ARRAY_PUSH(&grouping->labels) = label;
    } else {
        names_free(label.frames);
        free(label.frame_of_set);
    }
}

static void find_labels(struct grouping *grouping)
{
    const struct recording *recording = grouping->recording;
    AUTO(free) bool *is_used = xcalloc(names_count(recording->label_sets), sizeof(*is_used));
    ARRAY_EACH (sample, &recording->samples)
        is_used[sample->labels] = true;
    AUTO(names_free) struct names *keys = names_new();
    for (name_id set = 0; set < names_count(recording->label_sets); set++) {
        struct cursor rest = recording_label_set(recording, set);
        for (struct label label; is_used[set] && labels_next(&rest, &label);) {
            size_t known = names_count(keys);
            if (known <= MAX_LABELS && names_intern_text(keys, label.key) == known)
                add_label(grouping, label.key, is_used);
        }
    }
}

/* Returns false if the tree does not show the recording, as after frames were renamed. */
static bool find_places(struct grouping *grouping)
{
    const struct recording *recording = grouping->recording;
    const struct profile *profile = grouping->profile;
    node_id *places = grouping->places = xcalloc(recording->nodes.count, sizeof(*places));
    AUTO(free) bool *used = recording_used_nodes(recording);
    AUTO(free) name_id *names = xcalloc(recording->frames.all.count + 1, sizeof(*names));
    AUTO(buffer_release) struct buffer text = { 0 };
    for (node_id id = 1; id < recording->nodes.count; id++) {
        const struct node *node = &recording->nodes.items[id];
        const struct frame *frame = recording_frame_at(recording, id);
        places[id] = places[node->parent];
        if (!used[id] || frame->flags & FRAME_IS_COVERED)
            continue;
        if (!names[node->name]) {
            text.size = 0;
            spelling_add(&text, frame);
            names[node->name] = names_find(profile->names, buffer_text(&text), text.size);
        }
        if (!(places[id] = profile_find_child(profile, places[id], names[node->name])))
            return false;
    }
    return true;
}

/* Returns how many more parts there are than stacks. */
static size_t divide(struct grouping *grouping)
{
    const struct recording *recording = grouping->recording;
    names_free(grouping->sets);
    grouping->sets = names_new();
    grouping->parts.count = 0;
    free(grouping->first_parts);
    grouping->first_parts = xcalloc(grouping->profile->nodes.count, sizeof(uint32_t));
    AUTO(free) name_id *sets = xcalloc(names_count(recording->label_sets), sizeof(*sets));
    AUTO(map_release) struct map part_of_key = { 0 };
    size_t extra = 0;
    ARRAY_EACH (sample, &recording->samples) {
        name_id *set = &sets[sample->labels], frames[MAX_LABELS] = { 0 };
        for (size_t i = 0; !*set && i < grouping->labels.count; i++)
            if (!grouping->labels.items[i].is_left_out)
                frames[i] = grouping->labels.items[i].frame_of_set[sample->labels];
        *set = *set ?: names_intern(grouping->sets, (const char *)frames, sizeof(frames));
        node_id place = grouping->places[sample->leaf];
        uint64_t key = (uint64_t)place << 32 | *set, number = map_number(&part_of_key, key);
        if (!number) {
            uint32_t *first = &grouping->first_parts[place];
            extra += *first != 0;
            if (extra > MAX_EXTRA_PARTS)
                break;
            *ARRAY_PUSH(&grouping->parts) = (struct part){ *set, .next = *first };
            map_set_number(&part_of_key, key, number = *first = grouping->parts.count);
        }
        grouping->parts.items[number - 1].weight += sample->weight;
    }
    return extra;
}

/* NULL if all are left out. */
static struct grouping_label *label_with_most_values(const struct grouping *grouping)
{
    struct grouping_label *most = NULL;
    ARRAY_EACH (label, &grouping->labels)
        if (!label->is_left_out && (!most || value_count(label) > value_count(most)))
            most = label;
    return most;
}

static void add_label_json(const struct grouping *grouping, size_t index, struct graph *graph,
                           struct buffer *out)
{
    const struct grouping_label *label = &grouping->labels.items[index];
    buffer_add_text(out, index ? ",{\"key\":" : "{\"key\":");
    spell_json(out, label->key, strlen(label->key));
    buffer_printf(out, ",\"count\":%zu,\"frames\":[", value_count(label));
    for (name_id id = 1; !label->is_left_out && id < names_count(label->frames); id++) {
        size_t length = names_length(label->frames, id);
        const char *text = charset_decode(&graph->charset, names_text(label->frames, id), &length);
        buffer_add_text(out, id > 1 ? "," : "");
        spell_json(out, text, length);
    }
    buffer_add_text(out, "],\"frameOfSet\":[");
    for (name_id set = 1; !label->is_left_out && set < names_count(grouping->sets); set++) {
        name_id frame;
        memcpy(&frame, names_text(grouping->sets, set) + index * sizeof(frame), sizeof(frame));
        buffer_printf(out, "%s%u", set > 1 ? "," : "", frame - 1);
    }
    buffer_add_text(out, "]}");
}

static void add_parts_json(const struct grouping *grouping, node_id id, struct buffer *out)
{
    const struct part *parts = grouping->parts.items;
    uint32_t number = grouping->first_parts[id];
    if (number && !parts[number - 1].next) {
        spell_u64(out, parts[number - 1].set - 1);
        return;
    }
    buffer_add_char(out, '[');
    for (; number; number = parts[number - 1].next) {
        spell_u64(out, parts[number - 1].set - 1);
        buffer_add_char(out, ',');
        spell_number(out, parts[number - 1].weight);
        buffer_add_text(out, parts[number - 1].next ? "," : "");
    }
    buffer_add_char(out, ']');
}

void groups_add_json(struct graph *graph, const struct shape *shape, struct buffer *out)
{
    const struct profile *profile = shape->profile;
    if (!profile->recording)
        return;
    AUTO(grouping_release) struct grouping grouping = { profile, .recording = profile->recording };
    find_labels(&grouping);
    if (!grouping.labels.count || !find_places(&grouping))
        return;
    struct grouping_label *most;
    while ((most = label_with_most_values(&grouping)) && divide(&grouping) > MAX_EXTRA_PARTS)
        most->is_left_out = true;

    buffer_add_text(out, "\"labels\":[");
    for (size_t i = 0; i < grouping.labels.count; i++)
        add_label_json(&grouping, i, graph, out);
    buffer_add_text(out, "],\"parts\":[");
    node_id id = PROFILE_ROOT;
    unsigned depth = 0, count = 0;
    do {
        if (!most || shape->tree.nodes[id].weight == 0)
            continue;
        buffer_add_text(out, count++ ? "," : "");
        add_parts_json(&grouping, id, out);
    } while ((id = tree_next(&shape->tree, id, &depth)));
    buffer_add_char(out, ']');
}
