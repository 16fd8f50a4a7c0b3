#include "model/profile.h"

#include "base/text.h"

#include <stdarg.h>

struct profile *profile_new(void)
{
    struct profile *profile = xcalloc(1, sizeof(*profile));
    profile->info.weight_per_count = 1;
    profile->names = names_new();
    *ARRAY_PUSH(&profile->nodes) = (struct node){ 0 };
    profile->child_slot_count = 256;
    profile->child_slots = xcalloc(profile->child_slot_count, sizeof(node_id));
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
    free(profile->origins.items);
    map_release(&profile->origin_of_frame);
    free(profile->nodes.items);
    free(profile->steps.items);
    free(profile->child_slots);
    names_free(profile->names);
    free(profile);
}

static node_id *child_slot(const struct profile *profile, node_id parent, name_id name)
{
    size_t mask = profile->child_slot_count - 1;
    uint64_t hash = parent * 0x9e3779b97f4a7c15ULL + name * 0xc2b2ae3d27d4eb4fULL;
    for (size_t at = (hash >> 32) & mask;; at = (at + 1) & mask) {
        node_id *slot = &profile->child_slots[at];
        const struct node *node = &profile->nodes.items[*slot];
        if (*slot == PROFILE_ROOT || (node->parent == parent && node->name == name))
            return slot;
    }
}

static void grow_child_slots(struct profile *profile)
{
    free(profile->child_slots);
    profile->child_slot_count *= 2;
    profile->child_slots = xcalloc(profile->child_slot_count, sizeof(node_id));
    for (node_id id = 1; id < profile->nodes.count; id++) {
        const struct node *node = &profile->nodes.items[id];
        if (node->parent != id - 1)
            *child_slot(profile, node->parent, node->name) = id;
    }
}

/* A new stack's frames are added one after another, so most nodes directly follow their parent.
 * Those are found there and take no slot, which saves most of the table and its cache misses. */
static bool is_followed_by(const struct profile *profile, node_id parent, name_id name)
{
    const struct node *next = &profile->nodes.items[parent + 1];
    return parent + 1 < profile->nodes.count && next->parent == parent && next->name == name;
}

node_id profile_child(struct profile *profile, node_id parent, name_id name)
{
    if (is_followed_by(profile, parent, name))
        return parent + 1;
    node_id id = profile->nodes.count;
    if (id != parent + 1) {
        node_id *slot = child_slot(profile, parent, name);
        if (*slot != PROFILE_ROOT)
            return *slot;
        *slot = id;
        profile->used_child_slots++;
    }
    *ARRAY_PUSH(&profile->nodes) = (struct node){ .parent = parent, .name = name };
    if (profile->used_child_slots * 2 > profile->child_slot_count)
        grow_child_slots(profile);
    return id;
}

node_id profile_find_child(const struct profile *profile, node_id parent, name_id name)
{
    return is_followed_by(profile, parent, name) ? parent + 1 : *child_slot(profile, parent, name);
}

size_t profile_bytes(const struct profile *profile)
{
    return names_bytes(profile->names) + profile->nodes.capacity * sizeof(struct node) +
           profile->child_slot_count * sizeof(node_id) +
           profile->origins.capacity * sizeof(struct origin) +
           profile->origin_of_frame.capacity * sizeof(struct map_entry);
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

struct node *profile_take_nodes(struct profile *profile)
{
    struct node *nodes = take(&profile->nodes.items);
    profile->nodes.count = profile->nodes.capacity = 0;
    *ARRAY_PUSH(&profile->nodes) = nodes[PROFILE_ROOT];
    memset(profile->child_slots, 0, profile->child_slot_count * sizeof(*profile->child_slots));
    profile->used_child_slots = 0;
    return nodes;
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

void profile_set_origin(struct profile *profile, const char *frame, const char *path,
                        const char *build_id, uint64_t address)
{
    struct origin origin = {
        .frame = names_intern_text(profile->names, frame),
        .path = names_intern_text(profile->names, path),
        .build_id = names_intern_text(profile->names, build_id),
        .address = address,
    };
    uint64_t known = map_number(&profile->origin_of_frame, origin.frame);
    if (!known) {
        *ARRAY_PUSH(&profile->origins) = origin;
        map_set_number(&profile->origin_of_frame, origin.frame, profile->origins.count);
    } else if (profile->origins.items[known - 1].build_id != origin.build_id) {
        /* Better left unnamed than named after the wrong build. */
        profile->origins.items[known - 1].build_id = 0;
    }
}

const struct origin *profile_origin(const struct profile *profile, name_id frame)
{
    uint64_t known = map_number(&profile->origin_of_frame, frame);
    return known ? &profile->origins.items[known - 1] : NULL;
}
