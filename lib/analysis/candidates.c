#include "analysis/candidates.h"

#include <math.h>
#include <sys/param.h>

#define LEAST_COVERAGE 0.9

enum {
    FEWEST_SAMPLES = 8,
    /* Each number is read a thousand times. */
    MOST_NUMBERS = 1500000,
    MOST_ROWS = 4000,
};

void candidates_release(struct candidates *candidates)
{
    free(candidates->items);
    free(candidates->intervals);
    free(candidates->has_previous);
    series_table_release(&candidates->counts);
    series_table_release(&candidates->beyond_load);
}

/* Sums over the columns. */
struct moments {
    item_id item;
    double sum, squares, with_load;
    double unrest;
};

struct columns {
    size_t count;
    size_t *of_interval; /* plus 1 */
    double *scale;       /* by interval, from weights to the units of `counts` */
};

static void choose_columns(const struct activity *activity, struct candidates *candidates,
                           struct columns *columns)
{
    const struct interval *intervals = activity->intervals.items;
    double seconds = 0, sample_weight = activity_sample_weight(activity);
    for (size_t i = 0; i < activity->intervals.count; i++) {
        uint64_t length_ns = intervals[i].end_ns - intervals[i].start_ns;
        if (activity->seconds[i] * NS_PER_SECOND < LEAST_COVERAGE * length_ns)
            continue;
        candidates->has_previous[columns->count] =
            i && columns->of_interval[i - 1] && intervals[i - 1].end_ns == intervals[i].start_ns;
        candidates->intervals[columns->count] = i;
        columns->of_interval[i] = ++columns->count;
        seconds += activity->seconds[i];
    }
    for (size_t i = 0; i < activity->intervals.count; i++)
        if (columns->of_interval[i])
            columns->scale[i] = seconds / columns->count / activity->seconds[i] / sample_weight;
}

static struct moments *sum_up(const struct activity *activity, const struct columns *columns)
{
    struct moments *moments = xcalloc(activity->items.count, sizeof(*moments));
    AUTO(free) float *values = xcalloc(activity->items.count, sizeof(*values));
    const struct item_weight *cells = activity->cells.items;
    const struct batch *batches = activity->batches.items;
    for (size_t first = 0, end = 0; first < activity->batches.count; first = end) {
        double scale = columns->scale[batches[first].interval], load = 0;
        for (; end < activity->batches.count && batches[end].interval == batches[first].interval;
             end++) {
            load += batches[end].weight * scale;
            for (size_t i = 0; i < batches[end].cell_count; i++) {
                struct item_weight cell = cells[batches[end].first_cell + i];
                values[cell.item] += cell.weight * scale;
            }
        }
        moments[0].sum += load;
        moments[0].squares += load * load;
        for (const struct batch *batch = batches + first; batch < batches + end; batch++)
            for (size_t i = batch->first_cell; i < batch->first_cell + batch->cell_count; i++) {
                struct moments *own = &moments[cells[i].item];
                double value = values[cells[i].item];
                own->sum += value;
                own->squares += value * value;
                own->with_load += value * load;
                values[cells[i].item] = 0;
            }
    }
    return moments;
}

static int by_unrest(const void *left, const void *right)
{
    const struct moments *a = left, *b = right;
    if (a->unrest != b->unrest)
        return a->unrest > b->unrest ? -1 : 1;
    return (a->item > b->item) - (a->item < b->item);
}

/* Puts first those that vary most, beyond what the load and sampling make them. Returns how many
 * may be tried. */
static size_t rank(const struct activity *activity, struct moments *moments, size_t *functions)
{
    for (item_id id = 1; id < activity->items.count; id++) {
        const struct item *item = &activity->items.items[id];
        struct moments *own = &moments[id];
        *functions += !item->caller && own->sum > 0;
        bool is_a_function_again =
            item->caller &&
            own->sum > 0.98 * fmin(moments[item->caller].sum, moments[item->callee].sum);
        double share = own->sum / moments[0].sum;
        double left =
            own->squares - 2 * share * own->with_load + share * share * moments[0].squares;
        own->item = id;
        own->unrest =
            own->sum < FEWEST_SAMPLES || is_a_function_again ? -1 : fmax(left, 0) / own->sum;
    }
    qsort(moments + 1, activity->items.count - 1, sizeof(*moments), by_unrest);
    size_t count = 1;
    while (count < activity->items.count && moments[count].unrest >= 0)
        count++;
    return count;
}

static void fill(const struct activity *activity, const struct columns *columns,
                 struct candidates *candidates)
{
    AUTO(free) uint32_t *row_of = xcalloc(activity->items.count, sizeof(*row_of));
    for (size_t row = 1; row < candidates->counts.count; row++)
        row_of[candidates->items[row]] = row;
    ARRAY_EACH (batch, &activity->batches) {
        size_t column = columns->of_interval[batch->interval];
        if (!column--)
            continue;
        double scale = columns->scale[batch->interval];
        series_row(&candidates->counts, 0)[column] += batch->weight * scale;
        for (size_t i = batch->first_cell; i < batch->first_cell + batch->cell_count; i++) {
            struct item_weight cell = activity->cells.items[i];
            if (row_of[cell.item])
                series_row(&candidates->counts, row_of[cell.item])[column] += cell.weight * scale;
        }
    }
}

struct candidates candidates_of(const struct activity *activity)
{
    size_t most = activity->intervals.count + 1;
    struct candidates candidates = { .intervals = xcalloc(most, sizeof(size_t)),
                                     .has_previous = xcalloc(most, sizeof(bool)) };
    AUTO(free) size_t *of_interval = xcalloc(most, sizeof(*of_interval));
    AUTO(free) double *scale = xcalloc(most, sizeof(*scale));
    struct columns columns = { 0, of_interval, scale };
    choose_columns(activity, &candidates, &columns);

    AUTO(free) struct moments *moments = sum_up(activity, &columns);
    size_t rows = rank(activity, moments, &candidates.functions);
    rows = MIN(rows, MIN(MOST_ROWS, MOST_NUMBERS / MAX(columns.count, 1)));
    candidates.items = xcalloc(rows, sizeof(item_id));
    for (size_t row = 1; row < rows; row++)
        candidates.items[row] = moments[row].item;
    candidates.counts = series_table_new(rows, columns.count);
    fill(activity, &columns, &candidates);

    candidates.beyond_load = series_table_new(rows, columns.count);
    const float *load = series_row(&candidates.counts, 0);
    for (size_t row = 0; row < rows; row++) {
        double share = row ? moments[row].sum / moments[0].sum : 0;
        for (size_t i = 0; i < columns.count; i++)
            series_row(&candidates.beyond_load, row)[i] =
                series_row(&candidates.counts, row)[i] - share * load[i];
    }
    return candidates;
}
