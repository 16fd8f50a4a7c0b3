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
    bool is_dump;           /* each thread counts once, whatever it does */
    const char *other_side; /* the frame that the stack of a wait's cause follows, or NULL */
    const char *pprof_type; /* where pprof's users know another name than `name` */

    /* A kind whose samples have two values has a row for each. They have the same name, and only
     * the first is in profile_kinds[] and has `second`. */
    const char *value; /* as in --value NAME */
    const struct profile_kind *second;
};

/* The first is the default. */
extern const struct profile_kind profile_kinds[];
extern const size_t profile_kind_count;

/* NULL if there is none of that name. */
const struct profile_kind *profile_kind_find(const char *name);

/* Whether it is alloc or heap. `kind` may be NULL. */
bool profile_kind_is_memory(const struct profile_kind *kind);

/* The row of a kind's other value, or NULL if it has only one. `kind` may be NULL. */
const struct profile_kind *profile_kind_other(const struct profile_kind *kind);

/* The row of `kind` that shows the value of that name, or NULL. `kind` may be NULL. */
const struct profile_kind *profile_kind_of_value(const struct profile_kind *kind,
                                                 const char *value);
