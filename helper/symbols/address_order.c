#include "symbols/address_order.h"

#include "base/cleanup.h"
#include "base/memory.h"

#include <stdbool.h>
#include <string.h>

static uint64_t address_of(const void *items, size_t index, size_t item_bytes)
{
    return *(const uint64_t *)((const char *)items + index * item_bytes);
}

static void sort_by_byte(const char *from, char *to, size_t count, size_t item_bytes, int shift)
{
    size_t places[256] = { 0 };
    for (size_t i = 0; i < count; i++)
        places[address_of(from, i, item_bytes) >> shift & 255]++;
    for (size_t byte = 0, place = 0; byte < 256; byte++) {
        size_t equal = places[byte];
        places[byte] = place;
        place += equal;
    }
    for (size_t i = 0; i < count; i++) {
        size_t place = places[address_of(from, i, item_bytes) >> shift & 255]++;
        memcpy(to + place * item_bytes, from + i * item_bytes, item_bytes);
    }
}

/* A radix sort: the addresses of one file differ in three or four bytes. */
void address_sort(void *items, size_t count, size_t item_bytes)
{
    uint64_t differing = 0;
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        uint64_t before = address_of(items, i - 1, item_bytes);
        differing |= before ^ address_of(items, i, item_bytes);
        sorted &= before <= address_of(items, i, item_bytes);
    }
    if (sorted)
        return;
    AUTO(free) char *spare = xreallocarray(NULL, count, item_bytes);
    char *from = items;
    for (int shift = 0; shift < 64; shift += 8)
        if (differing >> shift & 255) {
            char *to = from == spare ? items : spare;
            sort_by_byte(from, to, count, item_bytes, shift);
            from = to;
        }
    if (from == spare)
        memcpy(items, spare, count * item_bytes);
}

size_t address_rank(const void *items, size_t count, size_t item_bytes, uint64_t address)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (address_of(items, middle, item_bytes) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
