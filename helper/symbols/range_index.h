/* Finds the innermost of many ranges of addresses. All zeros is an empty index. */
#pragma once

#include "base/memory.h"

#include <stdint.h>

struct indexed_range {
    uint64_t start, end;
    uint32_t value;
    uint32_t around; /* index + 1 of the last range before it that had not ended at `start` */
};

/* Release it with free(index.items). */
typedef ARRAY(struct indexed_range) range_index;

/* Of ranges with one start, add the outer first. One that starts at 0 or is empty is left out:
 * that is how linkers mark the code that they dropped. */
void range_index_add(range_index *index, uint64_t start, uint64_t end, uint32_t value);

/* Must come between additions and searches. */
void range_index_sort(range_index *index);

/* Of the ranges that hold `address`, the one that starts last, or NULL. */
const struct indexed_range *range_index_find(const range_index *index, uint64_t address);
