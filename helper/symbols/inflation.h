/* A compressed section, inflated from its start only as far as it is needed. */
#pragma once

#include "base/cursor.h"

#include <stdbool.h>

/* Set the first four. The rest starts as zeros. */
struct inflation {
    struct cursor in;
    uint8_t *out;
    uint64_t size;        /* of `out` */
    uint32_t compression; /* ELFCOMPRESS_*, or 0 for a plain copy */

    bool damaged;
    uint64_t done;
    struct inflate_state *zlib;
};

/* Fills in at least the first `end` bytes, or all if there are fewer. False if it is damaged. */
bool inflation_advance(struct inflation *inflation, uint64_t end);

/* Frees neither `in` nor `out`. */
void inflation_release(struct inflation *inflation);
