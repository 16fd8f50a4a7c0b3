#include "runtimes/interpreter/name_cache.h"

#include "base/memory.h"

#include <stdatomic.h>

enum {
    ENTRY_COUNT = 4096,
    READINGS_TO_TRUST = 24,
    RECALLS_PER_READING = 16,
    READINGS_TO_TRUST_SOONER = 2,
    RECALLS_PER_READING_SOONER = 128,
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
    uint8_t readings_to_trust, recalls_per_reading;
    struct entry entries[ENTRY_COUNT];
};

struct name_cache *name_cache_new(void)
{
    struct name_cache *name_cache = xcalloc(1, sizeof(*name_cache));
    name_cache->readings_to_trust = READINGS_TO_TRUST;
    name_cache->recalls_per_reading = RECALLS_PER_READING;
    return name_cache;
}

void name_cache_trust_sooner(struct name_cache *name_cache)
{
    name_cache->readings_to_trust = READINGS_TO_TRUST_SOONER;
    name_cache->recalls_per_reading = RECALLS_PER_READING_SOONER;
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
    bool trusted = entry->key == key && entry->readings == name_cache->readings_to_trust &&
                   !entry->has_changed && ++entry->recalls % name_cache->recalls_per_reading;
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
        entry->recalls = key >> 56; /* so that a stack's frames are not all read again at once */
    } else if (entry->size != size || memcmp(entry->description, description, size) != 0) {
        entry->has_changed = true;
    } else if (entry->readings < name_cache->readings_to_trust) {
        entry->readings++;
    }
    entry->busy = false;
}
