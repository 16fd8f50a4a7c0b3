/* What a pprof file says of itself, for the reader. */
#pragma once

#include "import/pprof_file.h"

/* How to turn the file's samples into weights. */
struct pprof_column {
    size_t index;
    size_t count_index;  /* of the numbers of samples, or SIZE_MAX */
    size_t second_index; /* of a kind's second value, or SIZE_MAX */
    double divisor;
    bool is_ours; /* functions' system names are then whole frames */
};

/* Chooses the column, and adds the file's facts and notes to the profile's. `type` names the sample
 * type to count, or is NULL for the file's default. A profile that already holds something of
 * another kind is an ERROR_MALFORMED. */
struct error *pprof_info_read(struct pprof_file *file, const char *type, struct profile *profile,
                              struct pprof_column *column);
