/* Which of many series move with one, by more than chance would make any of them.
 *
 * Series in time have memory, spikes and trends, and no formula for chance holds for all. So chance
 * is measured: the one series is cut into pieces and shuffled a thousand times, and each time the
 * best of the many is noted. That allows for their number too (Westfall and Young's max-T). Before
 * that, most of what each value inherits from the one before is taken out. */
#pragma once

#include "base/cleanup.h"

#include <stdbool.h>
#include <stddef.h>

/* Series of equal length. All zeros is empty. */
struct series_table {
    size_t count, length;
    size_t stride; /* of the rows, which are padded with zeros */
    float *values;
};

struct series_table series_table_new(size_t count, size_t length);
void series_table_release(struct series_table *table);
DEFINE_AUTO_VALUE(series_table_release, struct series_table)

static inline float *series_row(const struct series_table *table, size_t row)
{
    return table->values + row * table->stride;
}

/* Pearson's. 0 if either is constant. */
double series_correlation(const float *a, const float *b, size_t length);

enum {
    ASSOCIATION_SHUFFLES = 999
};

struct association {
    struct series_table rows; /* filtered, and less their means */
    float *target;            /* likewise, and scaled to a length of 1 */
    const bool *has_previous;
    double memory, noise;
    bool is_shuffled;
    float best_by_chance[ASSOCIATION_SHUFFLES]; /* falling */
};

/* `has_previous` tells which values follow the one before without a gap, and is borrowed. A series
 * whose sum of squares is no more than `noise` cannot score high. */
struct association *association_new(const float *target, const struct series_table *rows,
                                    const bool *has_previous, double noise);
void association_free(struct association *association);
DEFINE_AUTO(association_free, struct association *)

/* A correlation, from -1 to 1. */
double association_score(const struct association *association, size_t row);

/* The same for a series that is not in the table. */
double association_score_of(const struct association *association, const float *series);

/* How likely chance is to give any row such a score. The first call is slow. */
double association_chance(struct association *association, double score);

/* Takes out of a row all that it shares with a series that association_copy() gave. */
void association_remove(struct association *association, size_t row, const float *other);
float *association_copy(const struct association *association, size_t row);
