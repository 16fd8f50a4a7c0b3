#include "process/mappings.h"

#include <string.h>

static void insert_at(struct mappings *mappings, size_t index, struct mapping mapping)
{
    (void)ARRAY_PUSH(&mappings->sorted);
    struct mapping *slot = mappings->sorted.items + index;
    memmove(slot + 1, slot, (mappings->sorted.count - 1 - index) * sizeof(*slot));
    *slot = mapping;
    if (mapping.module)
        mapping.module->users++;
    if (mapping.original)
        mapping.original->users++;
}

static void remove_at(struct mappings *mappings, size_t index)
{
    struct mapping *slot = mappings->sorted.items + index;
    if (slot->module)
        slot->module->users--;
    if (slot->original)
        slot->original->users--;
    memmove(slot, slot + 1, (--mappings->sorted.count - index) * sizeof(*slot));
}

void mappings_release(struct mappings *mappings)
{
    while (mappings->sorted.count)
        remove_at(mappings, mappings->sorted.count - 1);
    free(mappings->sorted.items);
    *mappings = (struct mappings){ 0 };
}

void mappings_copy(struct mappings *to, const struct mappings *from)
{
    ARRAY_EACH (mapping, &from->sorted)
        insert_at(to, to->sorted.count, *mapping);
}

static size_t first_ending_after(const struct mappings *mappings, uint64_t address)
{
    size_t low = 0, high = mappings->sorted.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (mappings->sorted.items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void mappings_add(struct mappings *mappings, struct mapping added)
{
    if (added.start >= added.end)
        return;
    size_t at = first_ending_after(mappings, added.start);
    while (at < mappings->sorted.count && mappings->sorted.items[at].start < added.end) {
        struct mapping before = mappings->sorted.items[at], after = before;
        remove_at(mappings, at);
        before.end = added.start;
        after.offset += added.end - after.start;
        after.start = added.end;
        if (before.start < before.end)
            insert_at(mappings, at++, before);
        if (after.start < after.end)
            insert_at(mappings, at, after);
    }
    insert_at(mappings, at, added);
}

struct mapping *mappings_find(struct mappings *mappings, uint64_t address)
{
    struct mapping *all = mappings->sorted.items;
    size_t at = mappings->last_found, count = mappings->sorted.count;
    if (at >= count || address < all[at].start || address >= all[at].end)
        at = mappings->last_found = first_ending_after(mappings, address);
    return at < count && address >= all[at].start ? &all[at] : NULL;
}

void mapping_set_original(struct mapping *mapping, struct module *original, uint64_t bias)
{
    if (mapping->original)
        mapping->original->users--;
    if (original)
        original->users++;
    mapping->original = original;
    mapping->bias = bias;
    mapping->bias_known = false;
}

struct image *mapping_image(struct mapping *mapping)
{
    if (mapping->bias_known)
        return mapping->module->tables.image;
    struct image *image = mapping->module ? module_image(mapping->module) : NULL;
    uint64_t linked_at;
    if (!image || mapping->original || !image_address_of_offset(image, mapping->offset, &linked_at))
        return NULL;
    mapping->bias = mapping->start - linked_at;
    mapping->bias_known = true;
    return image;
}
