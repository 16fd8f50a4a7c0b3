/* Sorting and searching an ARRAY of structs whose first member is a uint64_t address. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Stable. */
void address_sort(void *items, size_t count, size_t item_bytes);

/* How many of the sorted items start at or before `address`. */
size_t address_rank(const void *items, size_t count, size_t item_bytes, uint64_t address);

#define ADDRESS_SORT(array) address_sort((array)->items, (array)->count, sizeof(*(array)->items))

/* The last item that starts at or before `address`, or NULL. */
#define ADDRESS_FLOOR(array, address)                                                              \
    ({                                                                                             \
        size_t rank_ =                                                                             \
            address_rank((array)->items, (array)->count, sizeof(*(array)->items), address);        \
        rank_ ? &(array)->items[rank_ - 1] : NULL;                                                 \
    })
