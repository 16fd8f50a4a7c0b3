#include "runtimes/interpreter/name_cache.h"

#include "base/memory.h"

#include <stdatomic.h>

enum {
    ENTRY_COUNT = 4096,
    READINGS_TO_TRUST = 24,
    RECALLS_PER_READING = 16,
};

struct entry {
    atomic_bool busy;
    bool has_changed;
    uint8_t readings, recalls;
    uint32_t size;
    uint64_t key;
    char *description;
};

struct glossary {
    struct entry entries[ENTRY_COUNT];
};

struct glossary *glossary_new(void)
{
    return xcalloc(1, sizeof(struct glossary));
}

void glossary_free(struct glossary *glossary)
{
    for (size_t i = 0; glossary && i < ENTRY_COUNT; i++)
        free(glossary->entries[i].description);
    free(glossary);
}

static struct entry *try_lock(struct glossary *glossary, uint64_t key)
{
    struct entry *entry = &glossary->entries[key % ENTRY_COUNT];
    return atomic_exchange(&entry->busy, true) ? NULL : entry;
}

bool glossary_recall(struct glossary *glossary, uint64_t key, struct buffer *out)
{
    struct entry *entry = try_lock(glossary, key);
    if (!entry)
        return false;
    bool trusted = entry->key == key && entry->readings == READINGS_TO_TRUST &&
                   !entry->has_changed && ++entry->recalls % RECALLS_PER_READING;
    if (trusted)
        buffer_add(out, entry->description, entry->size);
    entry->busy = false;
    return trusted;
}

void glossary_learn(struct glossary *glossary, uint64_t key, const void *description, size_t size)
{
    struct entry *entry = try_lock(glossary, key);
    if (!entry)
        return;
    if (entry->key != key || !entry->description) {
        entry->description = memcpy(xreallocarray(entry->description, size, 1), description, size);
        entry->size = size;
        entry->key = key;
        entry->has_changed = false;
        entry->readings = 1;
    } else if (entry->size != size || memcmp(entry->description, description, size) != 0) {
        entry->has_changed = true;
    } else if (entry->readings < READINGS_TO_TRUST) {
        entry->readings++;
    }
    entry->busy = false;
}
