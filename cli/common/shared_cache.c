#include "common/shared_cache.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

enum {
    BUCKETS = 1 << 16,
    SLOTS_PER_BUCKET = 4,
    CLAIMS = 1024,
};

struct slot {
    uint64_t end; /* of its key and value, among all bytes ever written; 0 if it is empty */
    uint32_t key_size, value_size;
};

static struct cache {
    pthread_mutex_t lock, claims[CLAIMS];
    uint64_t capacity, written;
    struct slot buckets[BUCKETS][SLOTS_PER_BUCKET];
    char ring[];
} * cache;

struct error *shared_cache_open(size_t bytes)
{
    void *memory = mmap(NULL, sizeof(*cache) + bytes, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return error_errno("cannot reserve %zu MiB for a cache", bytes >> 20);
    cache = memory;
    cache->capacity = bytes;
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&cache->lock, &attributes);
    for (size_t i = 0; i < CLAIMS; i++)
        pthread_mutex_init(&cache->claims[i], &attributes);
    pthread_mutexattr_destroy(&attributes);
    return NULL;
}

static bool acquire(pthread_mutex_t *mutex, bool waits)
{
    int status = waits ? pthread_mutex_lock(mutex) : pthread_mutex_trylock(mutex);
    return status == EOWNERDEAD ? pthread_mutex_consistent(mutex) == 0 : status == 0;
}

/* FNV-1a. */
static uint64_t hash_of(const struct buffer *key)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < key->size; i++)
        hash = (hash ^ (uint8_t)key->data[i]) * 0x100000001b3;
    return hash ^ hash >> 32;
}

/* The slot's key, which its value follows; or NULL if it is empty or overwritten. */
static const char *bytes_of(const struct slot *slot)
{
    uint64_t start = slot->end - slot->key_size - slot->value_size;
    return slot->end && cache->written - start <= cache->capacity
               ? cache->ring + start % cache->capacity
               : NULL;
}

static bool holds(const struct slot *slot, const struct buffer *key)
{
    return slot->key_size == key->size && bytes_of(slot) &&
           memcmp(bytes_of(slot), key->data, key->size) == 0;
}

/* The key's own slot, or else the oldest of its bucket. */
static struct slot *slot_for(const struct buffer *key)
{
    struct slot *bucket = cache->buckets[hash_of(key) % BUCKETS], *oldest = bucket;
    for (struct slot *slot = bucket; slot < bucket + SLOTS_PER_BUCKET; slot++) {
        if (holds(slot, key))
            return slot;
        oldest = slot->end < oldest->end ? slot : oldest;
    }
    return oldest;
}

bool shared_cache_get(const struct buffer *key, struct buffer *value)
{
    if (!cache || !acquire(&cache->lock, true))
        return false;
    const struct slot *slot = slot_for(key);
    bool found = holds(slot, key);
    if (found)
        buffer_add(value, bytes_of(slot) + key->size, slot->value_size);
    pthread_mutex_unlock(&cache->lock);
    return found;
}

void shared_cache_put(const struct buffer *key, const struct buffer *value)
{
    size_t size = key->size + value->size;
    if (!cache || size > cache->capacity / 8 || !acquire(&cache->lock, true))
        return;
    struct slot *slot = slot_for(key);
    uint64_t room = cache->capacity - cache->written % cache->capacity;
    uint64_t start = cache->written + (size > room ? room : 0);
    /* In this order, so that a process that is killed midway leaves no slot with wrong bytes. */
    slot->end = 0;
    cache->written = start + size;
    atomic_signal_fence(memory_order_seq_cst);
    memcpy(mempcpy(cache->ring + start % cache->capacity, key->data, key->size), value->data,
           value->size);
    slot->key_size = key->size;
    slot->value_size = value->size;
    atomic_signal_fence(memory_order_seq_cst);
    slot->end = start + size;
    pthread_mutex_unlock(&cache->lock);
}

bool shared_cache_claim(const struct buffer *key, bool waits)
{
    return !cache || acquire(&cache->claims[hash_of(key) % CLAIMS], waits);
}

void shared_cache_unclaim(const struct buffer *key)
{
    if (cache)
        pthread_mutex_unlock(&cache->claims[hash_of(key) % CLAIMS]);
}
