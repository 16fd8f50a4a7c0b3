#include "symbols/range_index.h"

#include "symbols/address_order.h"

void range_index_add(range_index *index, uint64_t start, uint64_t end, uint32_t value)
{
    if (start && start < end)
        *ARRAY_PUSH(index) = (struct indexed_range){ .start = start, .end = end, .value = value };
}

static uint32_t first_open_at(const range_index *index, uint32_t from, uint64_t address)
{
    while (from && index->items[from - 1].end <= address)
        from = index->items[from - 1].around;
    return from;
}

void range_index_sort(range_index *index)
{
    ADDRESS_SORT(index);
    for (size_t i = 0; i < index->count; i++)
        index->items[i].around = first_open_at(index, i, index->items[i].start);
}

const struct indexed_range *range_index_find(const range_index *index, uint64_t address)
{
    size_t rank = address_rank(index->items, index->count, sizeof(*index->items), address);
    uint32_t found = first_open_at(index, rank, address);
    return found ? &index->items[found - 1] : NULL;
}
