/* The times at which a load stands out from that around them. */
#pragma once

#include "base/memory.h"

struct peak {
    size_t first, end; /* indexes; the end is outside */
    double height;     /* the mean there */
    double usual;      /* the median around it */
};

typedef ARRAY(struct peak) peak_list;

/* `load` has a weight for each of `count` equal steps, or NAN where it is not known. A peak may be
 * one step long or a quarter of them all. Highest first; the caller frees `items`. */
peak_list peaks_find(const double *load, size_t count, double sample_weight);

/* Of those that are not NAN, or else NAN. */
double peaks_median(const double *values, size_t count);
