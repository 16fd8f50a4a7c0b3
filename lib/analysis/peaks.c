#include "analysis/peaks.h"

#include "base/cleanup.h"

#include <math.h>
#include <stdbool.h>
#include <sys/param.h>

/* A peak is this many deviations above the median, and this much of the median too. */
#define DEVIATIONS 5
#define LEAST_RISE 0.25
/* Of normal noise, the deviation as a multiple of the distance from the median to a quartile. */
#define DEVIATION_PER_QUARTILE 1.4826

enum {
    NEIGHBOURS = 40, /* on each side, that tell what is usual */
    SHARING = 8,     /* so many in a row have the same neighbours */
    FEWEST_BINS = 6,
};

static int rising(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Sets the first quartile and the median. */
static void find_quartiles(const double *values, size_t count, double quartiles[2])
{
    AUTO(free) double *known = xcalloc(count + 1, sizeof(*known));
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i]))
            known[size++] = values[i];
    qsort(known, size, sizeof(*known), rising);
    quartiles[0] = size ? known[(size - 1) / 4] : NAN;
    quartiles[1] = size ? known[(size - 1) / 2] : NAN;
}

double peaks_median(const double *values, size_t count)
{
    double quartiles[2];
    find_quartiles(values, count, quartiles);
    return quartiles[1];
}

struct search {
    const double *load;
    size_t count;
    double sample_weight;
    peak_list found;
};

/* Of the steps from `first` to `end`, the stretch that is most above the level. */
static struct peak trim(const struct search *search, size_t first, size_t end, double level)
{
    struct peak best = { 0 };
    double sum = 0, best_sum = 0;
    for (size_t start = first, at = first; at < end; at++) {
        sum += search->load[at] - level;
        if (!(sum > 0)) {
            sum = 0;
            start = at + 1;
        } else if (sum > best_sum) {
            best_sum = sum;
            best = (struct peak){ start, at + 1, .height = level + sum / (at + 1 - start) };
        }
    }
    return best;
}

/* How many steps from `start` on, in that direction, are above the level on the whole. */
static size_t reach_of(const struct search *search, size_t start, int direction, double level,
                       size_t patience)
{
    size_t best = 0;
    double sum = 0, best_sum = 0;
    for (size_t steps = 1, at = start; at < search->count && steps <= best + patience;
         steps++, at += direction)
        if ((sum += search->load[at] - level) > best_sum) {
            best_sum = sum;
            best = steps;
        }
    return best;
}

/* A peak ends where it is half as high, which may be inside or outside the bins that show it. */
static struct peak find_edges(const struct search *search, size_t first, size_t end, double level)
{
    struct peak peak = trim(search, first, end, level);
    if (!peak.end)
        return peak;
    size_t patience = 1 + (peak.end - peak.first) / 2;
    peak.first -= reach_of(search, peak.first - 1, -1, level, patience);
    peak.end += reach_of(search, peak.end, 1, level, patience);
    peak.height = 0;
    for (size_t at = peak.first; at < peak.end; at++)
        peak.height += search->load[at] / (peak.end - peak.first);
    return peak;
}

/* Looks at the means of `width` steps. */
static void scan(struct search *search, size_t width)
{
    size_t count = (search->count + width - 1) / width;
    AUTO(free) double *bins = xcalloc(count, sizeof(*bins));
    AUTO(free) double *usual = xcalloc(count, sizeof(*usual));
    AUTO(free) bool *is_high = xcalloc(count, sizeof(*is_high));
    for (size_t i = 0; i < count * width; i++)
        bins[i / width] += i < search->count ? search->load[i] / width : NAN;
    double quartiles[2] = { 0 };
    for (size_t i = 0; i < count; i++) {
        size_t size = MIN(count, 2 * NEIGHBOURS + SHARING);
        if (i % SHARING == 0)
            find_quartiles(bins + MIN(i - MIN(i, NEIGHBOURS), count - size), size, quartiles);
        /* The peaks themselves are in the upper half, so the lower one tells the scatter. */
        double scatter = DEVIATION_PER_QUARTILE * (quartiles[1] - quartiles[0]);
        double sample = search->sample_weight / width;
        double of_sampling = sqrt((quartiles[1] + 4 * sample) * sample);
        usual[i] = quartiles[1];
        is_high[i] = bins[i] - usual[i] >
                     fmax(DEVIATIONS * fmax(scatter, of_sampling), LEAST_RISE * usual[i]);
    }
    for (size_t first = 0, end; first < count; first = end + 1) {
        double sum = 0;
        for (end = first; end < count && is_high[end]; end++)
            sum += bins[end];
        if (end == first)
            continue;
        struct peak peak = find_edges(search, first * width, end * width,
                                      (sum / (end - first) + usual[first]) / 2);
        peak.usual = usual[first];
        if (peak.end > peak.first)
            *ARRAY_PUSH(&search->found) = peak;
    }
}

static int by_clarity(const void *left, const void *right)
{
    const struct peak *a = left, *b = right;
    double of_a = (a->height - a->usual) * sqrt(a->end - a->first),
           of_b = (b->height - b->usual) * sqrt(b->end - b->first);
    return (of_a < of_b) - (of_a > of_b);
}

static int by_height(const void *left, const void *right)
{
    const struct peak *a = left, *b = right;
    if (a->height != b->height)
        return a->height > b->height ? -1 : 1;
    return (a->first > b->first) - (a->first < b->first);
}

peak_list peaks_find(const double *load, size_t count, double sample_weight)
{
    struct search search = { load, count, .sample_weight = sample_weight };
    for (size_t width = 1; count / width >= FEWEST_BINS; width *= 2)
        scan(&search, width);
    peak_list *found = &search.found;
    if (!found->count)
        return *found;
    /* Each is seen at several widths. A spike on top of a long rise is a peak of its own. */
    qsort(found->items, found->count, sizeof(struct peak), by_clarity);
    AUTO(free) double *heights = xcalloc(count, sizeof(*heights));
    size_t kept = 0;
    ARRAY_EACH (peak, found) {
        bool is_known = false;
        for (size_t at = peak->first; at < peak->end; at++)
            is_known |= heights[at] > 0 && peak->usual < 0.8 * heights[at];
        if (is_known)
            continue;
        for (size_t at = peak->first; at < peak->end; at++)
            heights[at] = peak->height;
        found->items[kept++] = *peak;
    }
    found->count = kept;
    qsort(found->items, kept, sizeof(struct peak), by_height);
    return *found;
}
