/* An archive's temporal index. */
#include "fuzz/harness/fuzz.h"

#include "archive/index.h"

#include <endian.h>

static bool parse(struct cursor input)
{
    AUTO(index_release) struct index index = { 0 };
    if (!index_parse(input, &index))
        return false;
    const struct index_entry *first = index.entries.items, *last = first + index.entries.count - 1;
    HOLDS(first->volume <= last->volume && first->offset >= index.label_bytes);
    HOLDS(index_longest_gap_ns(&index) <= last->time_ns - first->time_ns);
    return true;
}

static void seed(char **arguments)
{
    /* A label of two words, and two entries. */
    uint32_t words[] = { 8, 0x50052602, 1000, 0, 0, 8, 8, 1060, 5, 1, 200, 4000 };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = htobe32(words[i]);
    fuzz_seed(words, sizeof(words));
}

FUZZ_TARGET(archive_index, parse, seed)
