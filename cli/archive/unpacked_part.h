/* A part of a compressed archive, unpacked in memory and opened as an archive of its own.
 *
 * libpcp unpacks a whole block of 10 MiB, which takes 0.4 s, for the label, another for the end,
 * and one or two for each seek. An unpacked part costs only the way from a block's start to what is
 * wanted. A zstd volume it unpacks whole, into a file, each time that it is opened.
 *
 * An unpacked part is a short cut: where it fails, the archive itself is still to be tried. */
#pragma once

#include "archive/index.h"

/* Fills an empty index, or returns false if that archive has no excerpts: it does not begin with an
 * xz or zstd volume, or its index is missing or does not reach its last volume. */
bool unpacked_part_read_index(const char *archive, struct index *index);

struct unpacked_part {
    int context;                /* the caller's to destroy */
    uint64_t from_ns, until_ns; /* it has all fetches between; 0 and UINT64_MAX at the ends */
};

/* Makes the current context one with at least the fetches of that time. Returns false if they are
 * too many, or cannot be read. */
bool unpacked_part_open(const char *archive, const struct index *index, uint64_t from_ns,
                        uint64_t until_ns, struct unpacked_part *out);
