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

struct name_cache {
    struct entry entries[ENTRY_COUNT];
};

struct name_cache *name_cache_new(void)
{
    return xcalloc(1, sizeof(struct name_cache));
}

void name_cache_free(struct name_cache *name_cache)
{
    for (size_t i = 0; name_cache && i < ENTRY_COUNT; i++)
        free(name_cache->entries[i].description);
    free(name_cache);
}

static struct entry *try_lock(struct name_cache *name_cache, uint64_t key)
{
    struct entry *entry = &name_cache->entries[key % ENTRY_COUNT];
    return atomic_exchange(&entry->busy, true) ? NULL : entry;
}

bool name_cache_recall(struct name_cache *name_cache, uint64_t key, struct buffer *out)
{
    struct entry *entry = try_lock(name_cache, key);
    if (!entry)
        return false;
    bool trusted = entry->key == key && entry->readings == READINGS_TO_TRUST &&
                   !entry->has_changed && ++entry->recalls % RECALLS_PER_READING;
    if (trusted)
        buffer_add(out, entry->description, entry->size);
    entry->busy = false;
    return trusted;
}

void name_cache_learn(struct name_cache *name_cache, uint64_t key, const void *description,
                      size_t size)
{
    struct entry *entry = try_lock(name_cache, key);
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
