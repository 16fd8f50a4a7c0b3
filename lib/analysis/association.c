#include "analysis/association.h"

#include "base/memory.h"

#include <math.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

enum {
    LANES = 4,
    SHUFFLES_AT_ONCE = 9, /* so that a row is read once for several */
    SHORTEST_PIECE = 3,
};

typedef float lanes __attribute__((vector_size(LANES * sizeof(float)), aligned(sizeof(float))));

struct series_table series_table_new(size_t count, size_t length)
{
    size_t stride = (length + LANES - 1) / LANES * LANES;
    return (struct series_table){ count, length, stride,
                                  xcalloc(count * stride + 1, sizeof(float)) };
}

void series_table_release(struct series_table *table)
{
    free(table->values);
    *table = (struct series_table){ 0 };
}

static double mean_of(const float *series, size_t length)
{
    double sum = 0;
    for (size_t i = 0; i < length; i++)
        sum += series[i];
    return sum / length;
}

static double dot(const float *a, const float *b, size_t length)
{
    double sum = 0;
    for (size_t i = 0; i < length; i++)
        sum += (double)a[i] * b[i];
    return sum;
}

double series_correlation(const float *a, const float *b, size_t length)
{
    double mean_a = mean_of(a, length), mean_b = mean_of(b, length), aa = 0, ab = 0, bb = 0;
    for (size_t i = 0; i < length; i++) {
        aa += (a[i] - mean_a) * (a[i] - mean_a);
        ab += (a[i] - mean_a) * (b[i] - mean_b);
        bb += (b[i] - mean_b) * (b[i] - mean_b);
    }
    return aa > 0 && bb > 0 ? ab / sqrt(aa * bb) : 0;
}

/* The share of each value to take from the next. Taking all that it inherits would make sampling
 * noise count for more. Shuffled pieces keep a short memory, so that much can stay. */
static double memory_of(const float *series, const bool *has_previous, size_t length)
{
    double mean = mean_of(series, length), squares = 0, steps = 0, step_count = 0;
    for (size_t i = 0; i < length; i++) {
        squares += (series[i] - mean) * (series[i] - mean);
        steps += has_previous[i] ? pow(series[i] - series[i - 1], 2) : 0;
        step_count += has_previous[i];
    }
    if (squares <= 0 || !step_count)
        return 0;
    double inherited = fmax(0, 1 - steps / step_count / (2 * squares / length));
    return pow(inherited, 4);
}

/* A value after a gap has nothing to be set against, and so counts for nothing. */
static void filter(const struct association *association, const float *series, float *out)
{
    size_t length = association->rows.length, count = 0;
    double sum = 0;
    for (size_t i = 0; i < length; i++) {
        bool counts = association->has_previous[i];
        out[i] = counts ? series[i] - association->memory * series[i - 1] : 0;
        sum += out[i];
        count += counts;
    }
    for (size_t i = 0; i < length; i++)
        out[i] -= association->has_previous[i] ? sum / count : 0;
}

struct association *association_new(const float *target, const struct series_table *rows,
                                    const bool *has_previous, double noise)
{
    struct association *association = xcalloc(1, sizeof(*association));
    size_t length = rows->length;
    association->rows = series_table_new(rows->count, length);
    association->target = xcalloc(rows->stride + 1, sizeof(float));
    association->has_previous = has_previous;
    association->memory = memory_of(target, has_previous, length);
    association->noise = noise;
    filter(association, target, association->target);
    double size = sqrt(dot(association->target, association->target, length));
    for (size_t i = 0; i < length && size > 0; i++)
        association->target[i] /= size;
    for (size_t row = 0; row < rows->count; row++)
        filter(association, series_row(rows, row), series_row(&association->rows, row));
    return association;
}

void association_free(struct association *association)
{
    if (!association)
        return;
    series_table_release(&association->rows);
    free(association->target);
    free(association);
}

static double size_of(const struct association *association, const float *row)
{
    return sqrt(dot(row, row, association->rows.length) + association->noise);
}

static double score_of(const struct association *association, const float *row)
{
    return dot(row, association->target, association->rows.length) / size_of(association, row);
}

double association_score(const struct association *association, size_t row)
{
    return score_of(association, series_row(&association->rows, row));
}

double association_score_of(const struct association *association, const float *series)
{
    AUTO(free) float *row = xcalloc(association->rows.length, sizeof(*row));
    filter(association, series, row);
    return score_of(association, row);
}

/* The pieces differ in length, or a series with a period would keep it. */
static void shuffle(const float *series, size_t length, unsigned short random[3], float *out)
{
    AUTO(free) struct piece {
        size_t start, length;
    } *pieces = xcalloc(length, sizeof(*pieces));
    size_t usual = MAX(SHORTEST_PIECE, sqrt(length)), count = 0;
    size_t first = nrand48(random) % length;
    for (size_t done = 0; done < length; count++) {
        size_t size = (usual + 1) / 2 + nrand48(random) % (usual + 1);
        size_t place = nrand48(random) % (count + 1);
        pieces[count] = pieces[place];
        pieces[place] = (struct piece){ first + done, MIN(size, length - done) };
        done += pieces[place].length;
    }
    size_t at = nrand48(random) % length;
    for (const struct piece *piece = pieces; piece < pieces + count; piece++)
        for (size_t i = 0; i < piece->length; i++)
            out[at++ % length] = series[(piece->start + i) % length];
}

static void note_best(const float *row, double size, const struct series_table *shuffled,
                      float best[SHUFFLES_AT_ONCE])
{
    lanes sums[SHUFFLES_AT_ONCE] = { 0 };
    for (size_t at = 0; at < shuffled->stride; at += LANES) {
        lanes values = *(const lanes *)(row + at);
#pragma GCC unroll SHUFFLES_AT_ONCE
        for (size_t i = 0; i < SHUFFLES_AT_ONCE; i++)
            sums[i] += values * *(const lanes *)(series_row(shuffled, i) + at);
    }
    for (size_t i = 0; i < SHUFFLES_AT_ONCE; i++)
        best[i] = fmax(best[i], (sums[i][0] + sums[i][1] + sums[i][2] + sums[i][3]) / size);
}

static int falling(const void *left, const void *right)
{
    float a = *(const float *)left, b = *(const float *)right;
    return (a < b) - (a > b);
}

static void shuffle_all(struct association *association)
{
    _Static_assert(ASSOCIATION_SHUFFLES % SHUFFLES_AT_ONCE == 0, "the last turn must be whole");
    const struct series_table *rows = &association->rows;
    AUTO(series_table_release)
    struct series_table shuffled = series_table_new(SHUFFLES_AT_ONCE, rows->length);
    AUTO(free) double *sizes = xcalloc(rows->count + 1, sizeof(*sizes));
    for (size_t row = 0; row < rows->count; row++)
        sizes[row] = size_of(association, series_row(rows, row));
    /* Fixed, so that the same question always has the same answer. */
    unsigned short random[3] = { 1, 2, 3 };
    for (size_t done = 0; done < ASSOCIATION_SHUFFLES; done += SHUFFLES_AT_ONCE) {
        for (size_t i = 0; i < SHUFFLES_AT_ONCE; i++)
            shuffle(association->target, rows->length, random, series_row(&shuffled, i));
        for (size_t row = 0; row < rows->count; row++)
            note_best(series_row(rows, row), sizes[row], &shuffled,
                      association->best_by_chance + done);
    }
    qsort(association->best_by_chance, ASSOCIATION_SHUFFLES, sizeof(float), falling);
    association->is_shuffled = true;
}

double association_chance(struct association *association, double score)
{
    if (!association->is_shuffled)
        shuffle_all(association);
    size_t as_good = 0;
    while (as_good < ASSOCIATION_SHUFFLES && association->best_by_chance[as_good] >= score - 1e-5)
        as_good++;
    return (as_good + 1.0) / (ASSOCIATION_SHUFFLES + 1);
}

float *association_copy(const struct association *association, size_t row)
{
    size_t bytes = association->rows.length * sizeof(float);
    return memcpy(xmalloc(bytes), series_row(&association->rows, row), bytes);
}

void association_remove(struct association *association, size_t row, const float *other)
{
    size_t length = association->rows.length;
    float *values = series_row(&association->rows, row);
    double squares = dot(other, other, length);
    double slope = squares > 0 ? dot(values, other, length) / squares : 0;
    for (size_t i = 0; i < length; i++)
        values[i] -= slope * other[i];
}
