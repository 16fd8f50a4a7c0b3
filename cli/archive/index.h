/* An archive's temporal index, which tells where in its volumes a time lies: see LOGARCHIVE(5).
 * libpcp reads it too, but only after it has unpacked the first block of the first volume. */
#pragma once

#include "base/cleanup.h"
#include "base/cursor.h"
#include "base/memory.h"

enum {
    INDEX_MAX_BYTES = 16 << 20
};

/* The start or the end of the record of that time. */
struct index_entry {
    uint64_t time_ns, offset;
    uint32_t volume;
};

struct index {
    ARRAY(struct index_entry) entries; /* ascending in time and in place */
    uint32_t label_bytes;              /* with which each volume begins */
};

/* Reads the bytes of a .index file. Returns false if it has no entry, is of an unknown version, or
 * is out of order. */
bool index_parse(struct cursor file, struct index *index);

void index_release(struct index *index);
DEFINE_AUTO_VALUE(index_release, struct index)

uint64_t index_longest_gap_ns(const struct index *index);
