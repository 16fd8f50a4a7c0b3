/* What a profile measures. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The unit of a profile's weights. */
enum unit {
    UNIT_COUNT, /* samples or events, or whatever a text file counted */
    UNIT_NANOSECONDS,
    UNIT_BYTES,
};

struct profile_kind {
    const char *name; /* as in kind=NAME */
    const char *title;
    const char *palette;
    const char *count_name; /* what the numbers in folded text are */
    enum unit unit;
    unsigned hz; /* its own default for hz=, or 0 for the usual one */
    bool ignores_hz;
};

/* The first is the default. */
extern const struct profile_kind profile_kinds[];
extern const size_t profile_kind_count;

/* NULL if there is none of that name. */
const struct profile_kind *profile_kind_find(const char *name);
