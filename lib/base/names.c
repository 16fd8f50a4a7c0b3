#include "base/names.h"

#include "base/memory.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    CHUNK_BYTES = 64 * 1024
};

struct name {
    const char *text;
    uint32_t length, hash;
};

struct names {
    ARRAY(struct name) all;
    name_id *slots; /* open addressing; 0 is free, as "" is never looked up */
    size_t slot_count;
    ARRAY(char *) chunks;
    char *spare;
    size_t spare_bytes, text_bytes;
};

struct names *names_new(void)
{
    struct names *names = xcalloc(1, sizeof(*names));
    *ARRAY_PUSH(&names->all) = (struct name){ .text = "" };
    names->slot_count = 256;
    names->slots = xcalloc(names->slot_count, sizeof(*names->slots));
    return names;
}

void names_free(struct names *names)
{
    if (!names)
        return;
    ARRAY_EACH (chunk, &names->chunks)
        free(*chunk);
    free(names->chunks.items);
    free(names->all.items);
    free(names->slots);
    free(names);
}

static void grow_slots(struct names *names)
{
    free(names->slots);
    names->slot_count *= 2;
    names->slots = xcalloc(names->slot_count, sizeof(*names->slots));
    size_t mask = names->slot_count - 1;
    for (name_id id = 1; id < names->all.count; id++) {
        size_t at = names->all.items[id].hash & mask;
        while (names->slots[at])
            at = (at + 1) & mask;
        names->slots[at] = id;
    }
}

static const char *keep_copy(struct names *names, const char *text, size_t length)
{
    if (length >= names->spare_bytes) {
        names->spare_bytes = length < CHUNK_BYTES ? CHUNK_BYTES : length + 1;
        names->spare = *ARRAY_PUSH(&names->chunks) = xmalloc(names->spare_bytes);
    }
    char *copy = memcpy(names->spare, text, length);
    copy[length] = '\0';
    names->spare += length + 1;
    names->spare_bytes -= length + 1;
    return copy;
}

/* The slot that holds the text, or the free one where it belongs. */
static inline name_id *slot_of(const struct names *names, const char *text, size_t length,
                               uint32_t hash)
{
    size_t mask = names->slot_count - 1, at = hash & mask;
    for (; names->slots[at]; at = (at + 1) & mask) {
        const struct name *known = &names->all.items[names->slots[at]];
        if (known->hash == hash && known->length == length &&
            memcmp(known->text, text, length) == 0)
            break;
    }
    return &names->slots[at];
}

name_id names_find(const struct names *names, const char *text, size_t length)
{
    return *slot_of(names, text, length, XXH3_64bits(text, length));
}

name_id names_intern(struct names *names, const char *text, size_t length)
{
    if (!length)
        return 0;
    uint32_t hash = XXH3_64bits(text, length);
    name_id *slot = slot_of(names, text, length, hash);
    if (*slot)
        return *slot;
    name_id id = *slot = names->all.count;
    names->text_bytes += length + 1;
    const char *copy = keep_copy(names, text, length);
    *ARRAY_PUSH(&names->all) = (struct name){ copy, length, hash };
    if (names->all.count * 2 > names->slot_count)
        grow_slots(names);
    return id;
}

name_id names_intern_text(struct names *names, const char *text)
{
    return names_intern(names, text, strlen(text));
}

const char *names_text(const struct names *names, name_id id)
{
    return names->all.items[id].text;
}

size_t names_length(const struct names *names, name_id id)
{
    return names->all.items[id].length;
}

size_t names_count(const struct names *names)
{
    return names->all.count;
}

size_t names_bytes(const struct names *names)
{
    return names->text_bytes + names->all.capacity * sizeof(struct name) +
           names->slot_count * sizeof(name_id);
}
