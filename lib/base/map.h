/* A hash map from 64-bit keys to a number or a pointer. All zeros is an empty map. */
#pragma once

#include "base/cleanup.h"

#include <stdbool.h>
#include <stdint.h>

/* Zero and NULL mean "absent", so neither can be stored. */
union map_value {
    uint64_t number;
    void *pointer;
};

struct map_entry {
    uint64_t key;
    union map_value value;
};

struct map {
    struct map_entry *entries;
    size_t count, capacity;
};

/* Makes a key of several numbers. */
static inline uint64_t hash_combine(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
    return (hash ^ hash >> 29) + 1;
}

/* Frees the table, not what its values point to. */
void map_release(struct map *map);
DEFINE_AUTO_VALUE(map_release, struct map)

static inline size_t map_home(const struct map *map, uint64_t key)
{
    key = (key ^ (key >> 32)) * 0x9e3779b97f4a7c15ULL;
    return (key >> 32) & (map->capacity - 1);
}

/* The entry for `key`, or the empty one where it belongs. The map must have capacity. */
static inline struct map_entry *map_probe(const struct map *map, uint64_t key)
{
    size_t at = map_home(map, key);
    while (map->entries[at].value.number && map->entries[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->entries[at];
}

static inline uint64_t map_number(const struct map *map, uint64_t key)
{
    return map->count ? map_probe(map, key)->value.number : 0;
}

static inline void *map_pointer(const struct map *map, uint64_t key)
{
    return map->count ? map_probe(map, key)->value.pointer : NULL;
}

void map_set_number(struct map *map, uint64_t key, uint64_t number);
void map_set_pointer(struct map *map, uint64_t key, void *pointer);

/* Returns the pointer that was stored, or NULL. */
void *map_remove(struct map *map, uint64_t key);

static inline struct map_entry *map_next(const struct map *map, const struct map_entry *after)
{
    for (size_t at = after ? (size_t)(after - map->entries) + 1 : 0; at < map->capacity; at++)
        if (map->entries[at].value.number)
            return &map->entries[at];
    return NULL;
}

/* Visits the entries in no particular order. The map must not change meanwhile. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `entry` is being declared */
#define MAP_EACH(entry, map)                                                                       \
    for (struct map_entry *entry = map_next(map, NULL); entry; entry = map_next(map, entry))
/* NOLINTEND(bugprone-macro-parentheses) */
