#include "model/profile.h"

#include "base/text.h"
#include "model/spelling.h"

#include <stdarg.h>

struct profile *profile_new(void)
{
    struct profile *profile = xcalloc(1, sizeof(*profile));
    profile->info.weight_per_count = 1;
    profile->names = names_new();
    profile->nodes = nodes_new();
    return profile;
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    struct profile_info *info = &profile->info;
    char *strings[] = { info->job,    info->name,       info->title,   info->colors, info->host,
                        info->target, info->count_name, info->latency, info->measure };
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        free(strings[i]);
    ARRAY_EACH (note, &profile->notes)
        free(*note);
    free(profile->notes.items);
    recording_free(profile->recording);
    nodes_release(&profile->nodes);
    free(profile->steps.items);
    names_free(profile->names);
    free(profile);
}

size_t profile_bytes(const struct profile *profile)
{
    return names_bytes(profile->names) + nodes_bytes(&profile->nodes) +
           (profile->recording ? recording_bytes(profile->recording) : 0);
}

/* Between the names of a tree and the frames of a recording, in either direction. */
struct translation {
    struct names *names;
    struct recording *recording;
    const struct node *from;
    uint32_t *known; /* plus 1 */
    struct buffer text;
};

static frame_id parse_name(void *context, node_id id, node_id parent)
{
    (void)parent;
    struct translation *parsing = context;
    name_id name = parsing->from[id].name;
    if (!parsing->known[name])
        parsing->known[name] =
            1 + frame_table_parse(&parsing->recording->frames, names_text(parsing->names, name),
                                  names_length(parsing->names, name));
    return parsing->known[name] - 1;
}

struct recording *profile_parse(const struct profile *profile)
{
    struct recording *recording = recording_new();
    const struct nodes *nodes = &profile->nodes;
    AUTO(free) uint32_t *known = xcalloc(names_count(profile->names), sizeof(*known));
    struct translation parsing = { profile->names, recording, nodes->items, .known = known };
    AUTO(free)
    node_id *places = nodes_copy(&recording->nodes,
                                 (struct node_copy){ nodes->items, nodes->count,
                                                     .rename = parse_name, .context = &parsing });
    ARRAY_EACH (node, &recording->nodes)
        node->weight = 0;
    recording->is_ordered = profile->steps.count;
    ARRAY_EACH (step, &profile->steps)
        recording_add(recording,
                      (struct recorded_sample){ places[step->leaf], .weight = step->weight });
    for (node_id id = 0; id < nodes->count && !recording->is_ordered; id++)
        if (nodes->items[id].weight != 0)
            recording_add(recording, (struct recorded_sample){ places[id],
                                                               .weight = nodes->items[id].weight });
    return recording;
}

struct recording *profile_recording(struct profile *profile)
{
    if (!profile->recording)
        profile->recording = profile_parse(profile);
    return profile->recording;
}

static name_id spell_frame(void *context, node_id id, node_id parent)
{
    (void)parent;
    struct translation *spelling = context;
    const struct frame *frame = recording_frame_at(spelling->recording, id);
    uint32_t *known = &spelling->known[spelling->from[id].name];
    if (frame->flags & FRAME_IS_COVERED)
        return NODE_LEFT_OUT;
    if (!*known) {
        spelling->text.size = 0;
        spelling_add(&spelling->text, frame);
        *known =
            1 + names_intern(spelling->names, buffer_text(&spelling->text), spelling->text.size);
    }
    return *known - 1;
}

void profile_show_recording(struct profile *profile, node_id **places)
{
    struct recording *recording = profile->recording;
    const struct nodes *nodes = &recording->nodes;
    free(nodes_take(&profile->nodes));
    names_free(profile->names);
    profile->names = names_new();
    profile->steps.count = 0;
    AUTO(free) bool *needed = recording_used_nodes(recording);
    AUTO(free) uint32_t *known = xcalloc(recording->frames.all.count + 1, sizeof(*known));
    struct translation spelling = { profile->names, recording, nodes->items, .known = known };
    AUTO(free)
    node_id *shown =
        nodes_copy(&profile->nodes, (struct node_copy){ nodes->items, nodes->count, spell_frame,
                                                        &spelling, .needed = needed });
    buffer_release(&spelling.text);
    ARRAY_EACH (sample, &recording->samples) {
        profile->nodes.items[shown[sample->leaf]].weight += sample->weight;
        if (recording->is_ordered)
            *ARRAY_PUSH(&profile->steps) = (struct step){ shown[sample->leaf], sample->weight };
    }
    if (places)
        *places = take(&shown);
}

node_id profile_add_stack(struct profile *profile, node_id parent, const char *stack, size_t length,
                          double weight)
{
    for (const char *end = stack + length;;) {
        const char *separator = memchr(stack, ';', end - stack);
        size_t frame_length = (separator ? separator : end) - stack;
        parent = profile_child(profile, parent, names_intern(profile->names, stack, frame_length));
        if (!separator)
            break;
        stack = separator + 1;
    }
    profile->nodes.items[parent].weight += weight;
    return parent;
}

void profile_stack_text(const struct profile *profile, node_id leaf, struct buffer *out)
{
    const struct node *nodes = profile->nodes.items;
    size_t size = 0;
    for (node_id id = leaf; id != PROFILE_ROOT; id = nodes[id].parent)
        size += names_length(profile->names, nodes[id].name) + (id != leaf);
    char *end = buffer_reserve(out, size) + size;
    out->size += size;
    for (node_id id = leaf; id != PROFILE_ROOT; id = nodes[id].parent) {
        size_t length = names_length(profile->names, nodes[id].name);
        if (id != leaf)
            *--end = ';';
        end -= length;
        memcpy(end, names_text(profile->names, nodes[id].name), length);
    }
}

double profile_total_weight(const struct profile *profile)
{
    double total = 0;
    ARRAY_EACH (node, &profile->nodes)
        total += node->weight;
    return total;
}

void profile_note(struct profile *profile, const char *note)
{
    ARRAY_EACH (known, &profile->notes)
        if (text_equal(*known, note))
            return;
    *ARRAY_PUSH(&profile->notes) = xstrdup(note);
}

void profile_notef(struct profile *profile, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO(free) char *note = xvasprintf(format, args);
    va_end(args);
    profile_note(profile, note);
}
