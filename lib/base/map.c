#include "base/map.h"

#include "base/memory.h"

void map_release(struct map *map)
{
    free(map->entries);
    *map = (struct map){ 0 };
}

static void grow(struct map *map)
{
    struct map larger = { .count = map->count, .capacity = map->capacity ? map->capacity * 2 : 16 };
    larger.entries = xcalloc(larger.capacity, sizeof(*larger.entries));
    MAP_EACH (entry, map)
        *map_probe(&larger, entry->key) = *entry;
    free(map->entries);
    *map = larger;
}

void map_set_number(struct map *map, uint64_t key, uint64_t number)
{
    if (!number) {
        map_remove(map, key);
        return;
    }
    if (map->count >= map->capacity / 8 * 5)
        grow(map);
    struct map_entry *entry = map_probe(map, key);
    map->count += !entry->value.number;
    *entry = (struct map_entry){ key, { .number = number } };
}

void map_set_pointer(struct map *map, uint64_t key, void *pointer)
{
    map_set_number(map, key, (uintptr_t)pointer);
}

void *map_remove(struct map *map, uint64_t key)
{
    if (!map_number(map, key))
        return NULL;
    size_t mask = map->capacity - 1;
    size_t hole = map_probe(map, key) - map->entries;
    void *removed = map->entries[hole].value.pointer;
    /* Move later entries of the run back, so that no probe meets a false end. */
    for (size_t at = (hole + 1) & mask; map->entries[at].value.number; at = (at + 1) & mask) {
        size_t home = map_home(map, map->entries[at].key);
        if (((at - home) & mask) >= ((at - hole) & mask)) {
            map->entries[hole] = map->entries[at];
            hole = at;
        }
    }
    map->entries[hole] = (struct map_entry){ 0 };
    map->count--;
    return removed;
}
