#include "analysis/causes.h"

#include "analysis/candidates.h"

#include <math.h>
#include <sys/param.h>

/* How often an unrelated metric may have a finding. */
#define FALSE_ALARM_RATE 0.006
#define WORTH_A_MENTION 0.05
/* With many intervals, a weaker association is certain too, but explains nothing. */
#define LEAST_SCORE 0.2
/* In squared samples: a few that happen to fall on a spike must not look like a perfect match. */
#define SAMPLING_NOISE 10
#define CLEARLY_MORE 1.25
/* Sampling noise makes a job rise less with one of its steps than their sizes say. */
#define SAMPLED_STEPS 1.3

enum {
    MOST_CAUSES = 10,
    MOST_READINGS = 4,
};

void causes_release(struct causes *causes)
{
    free(causes->all.items);
    free(causes->is_high);
    free(causes->is_low);
    *causes = (struct causes){ 0 };
}

/* One way to read the metric: its level or its change, as it is or with its outliers tamed. */
struct reading {
    float *values;
    bool is_change;
    struct association *association;
    double *scores; /* by row */
    double best, chance;
};

struct search {
    const struct activity *activity;
    const struct candidates *candidates;
    size_t length, reading_count;
    struct reading readings[MOST_READINGS], *chosen;
    struct contrast contrast;
};

static void search_release(struct search *search)
{
    for (size_t i = 0; i < search->reading_count; i++) {
        free(search->readings[i].values);
        free(search->readings[i].scores);
        association_free(search->readings[i].association);
    }
}
DEFINE_AUTO_VALUE(search_release, struct search)

static int rising(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double quantile(double *values, size_t length, double share)
{
    qsort(values, length, sizeof(*values), rising);
    return values[(size_t)(share * (length - 1))];
}

/* One huge value hides all else, unless it is what the user asks about. So both are tried. */
static void add_readings(struct search *search, const double *metric, bool is_change)
{
    size_t length = search->length;
    const size_t *intervals = search->candidates->intervals;
    AUTO(free) double *sorted = xcalloc(length, sizeof(*sorted));
    for (size_t i = 0; i < length; i++)
        sorted[i] = metric[intervals[i]];
    double median = quantile(sorted, length, 0.5), range = sorted[length - 1] - sorted[0];
    if (range <= 1e-9 * fabs(median))
        return;
    for (size_t i = 0; i < length; i++)
        sorted[i] = fabs(sorted[i] - median);
    double spread = quantile(sorted, length, 0.9);
    for (size_t i = 0.9 * (length - 1); spread <= 0; i++)
        spread = sorted[i];

    float *plain = xcalloc(length, sizeof(*plain));
    AUTO(free) float *tamed = xcalloc(length, sizeof(*tamed));
    for (size_t i = 0; i < length; i++) {
        plain[i] = (metric[intervals[i]] - median) / range;
        tamed[i] = fmax(-1.5, fmin(1.5, (metric[intervals[i]] - median) / spread));
    }
    search->readings[search->reading_count++] = (struct reading){ plain, .is_change = is_change };
    if (series_correlation(plain, tamed, length) < 0.85)
        search->readings[search->reading_count++] =
            (struct reading){ take(&tamed), .is_change = is_change };
}

static double chance_of(const struct search *search, struct reading *reading, double score)
{
    return score < LEAST_SCORE
               ? 1
               : fmin(1, search->reading_count * association_chance(reading->association, score));
}

/* A function must rise with the metric both in itself and as a share of the load. */
static void test_reading(struct search *search, struct reading *reading)
{
    const struct candidates *candidates = search->candidates;
    reading->association = association_new(reading->values, &candidates->beyond_load,
                                           candidates->has_previous, SAMPLING_NOISE);
    reading->scores = xcalloc(candidates->counts.count, sizeof(double));
    for (size_t row = 0; row < candidates->counts.count; row++) {
        double score = association_score(reading->association, row);
        if (score > 0)
            score = fmin(score, association_score_of(reading->association,
                                                     series_row(&candidates->counts, row)));
        reading->scores[row] = score;
        reading->best = fmax(reading->best, score);
    }
    reading->chance = chance_of(search, reading, reading->best);
    const struct reading *chosen = search->chosen;
    if (!chosen || reading->chance < chosen->chance ||
        (reading->chance == chosen->chance && reading->chance < 1 && reading->best > chosen->best))
        search->chosen = reading;
}

/* At the value that best tells two levels apart, after Otsu. */
static void split(const struct search *search, struct causes *causes)
{
    size_t length = search->length;
    AUTO(free) double *sorted = xcalloc(length, sizeof(*sorted));
    double total = 0, below = 0, best = -1, limit = 0;
    for (size_t i = 0; i < length; i++)
        total += sorted[i] = search->chosen->values[i];
    qsort(sorted, length, sizeof(*sorted), rising);
    for (size_t count = 1; count < length; count++) {
        below += sorted[count - 1];
        double apart = (total - below) / (length - count) - below / count;
        if (sorted[count] > sorted[count - 1] && apart * apart * count * (length - count) > best) {
            best = apart * apart * count * (length - count);
            limit = sorted[count];
        }
    }
    causes->is_high = xcalloc(search->activity->intervals.count, sizeof(bool));
    causes->is_low = xcalloc(search->activity->intervals.count, sizeof(bool));
    for (size_t i = 0; i < length; i++)
        (search->chosen->values[i] >= limit ? causes->is_high
                                            : causes->is_low)[search->candidates->intervals[i]] =
            true;
}

static item_id process_of(const struct search *search, size_t row)
{
    return search->activity->items.items[search->candidates->items[row]].process;
}

static bool is_within(const struct search *search, size_t part, size_t whole)
{
    const float *inner = series_row(&search->candidates->counts, part),
                *outer = series_row(&search->candidates->counts, whole);
    for (size_t i = 0; i < search->length; i++)
        if (inner[i] > outer[i] * 1.001)
            return false;
    return process_of(search, part) == process_of(search, whole);
}

/* How many times as much as a part the whole has, in all and when the part rises. */
struct proportion {
    double size, slope;
};

static struct proportion proportion_of(const struct search *search, size_t part, size_t whole)
{
    const float *inner = series_row(&search->candidates->counts, part),
                *outer = series_row(&search->candidates->counts, whole);
    double inner_sum = 0, outer_sum = 0, squares = 0, products = 0, length = search->length;
    for (size_t i = 0; i < search->length; i++) {
        inner_sum += inner[i];
        outer_sum += outer[i];
        squares += (double)inner[i] * inner[i];
        products += (double)inner[i] * outer[i];
    }
    return (struct proportion){ outer_sum / inner_sum,
                                (products - inner_sum * outer_sum / length) /
                                    (squares - inner_sum * inner_sum / length) };
}

/* True if the rest of the whole is other work, and not another step of the same. */
static bool stands_alone(const struct search *search, size_t part, size_t whole)
{
    struct proportion proportion = proportion_of(search, part, whole);
    return proportion.size > CLEARLY_MORE && proportion.slope < CLEARLY_MORE;
}

/* One step of a job may by chance score higher than the job. */
static size_t widen(const struct search *search, const double *scores, size_t row)
{
    size_t widest = row;
    double steepest = CLEARLY_MORE;
    for (size_t whole = 1; whole < search->candidates->counts.count; whole++) {
        if (scores[whole] <= 0 || !is_within(search, row, whole))
            continue;
        struct proportion proportion = proportion_of(search, row, whole);
        if (proportion.slope > steepest && proportion.size < SAMPLED_STEPS * proportion.slope) {
            widest = whole;
            steepest = CLEARLY_MORE * proportion.slope;
        }
    }
    return widest;
}

/* A caller of two things that each move the metric scores higher than either. */
static size_t narrow(const struct search *search, const double *scores, size_t row)
{
    for (size_t whole = 0; whole != row;) {
        whole = row;
        for (size_t part = 1; part < search->candidates->counts.count; part++)
            if (scores[part] > (row == whole ? 0 : scores[row]) && is_within(search, part, whole) &&
                stands_alone(search, part, whole))
                row = part;
    }
    return row;
}

static size_t best_row(const struct search *search, const double *scores)
{
    size_t best = 0;
    for (size_t row = 1; row < search->candidates->counts.count; row++)
        best = scores[row] > (best ? scores[best] : 0) ? row : best;
    return best;
}

static struct cause cause_of(struct search *search, size_t row)
{
    const struct candidates *candidates = search->candidates;
    return (struct cause){
        row ? attribution_of(search->activity, search->contrast, candidates->items[row])
            : attribution_of_all(search->activity, search->contrast),
        series_correlation(series_row(&candidates->counts, row), search->chosen->values,
                           search->length),
        chance_of(search, search->chosen, search->chosen->scores[row]),
    };
}

/* It is most of what runs at any time, and it is many things. */
static bool is_the_load(const struct search *search, const struct attribution *attribution)
{
    return attribution->is_spread && attribution->low > 0.5 * search->contrast.low[0] &&
           attribution->low > 0.05 * attribution->high;
}

/* The callers and callees of a cause move with the metric only because it does. */
static void discount(struct search *search, double *scores, size_t found)
{
    struct association *association = search->chosen->association;
    AUTO(free) float *shared = association_copy(association, found);
    for (size_t row = 1; row < search->candidates->counts.count; row++) {
        if (scores[row] <= 0 || process_of(search, row) != process_of(search, found))
            continue;
        association_remove(association, row, shared);
        scores[row] = fmin(scores[row], association_score(association, row));
        if (is_within(search, row, found) || is_within(search, found, row) ||
            chance_of(search, search->chosen, scores[row]) > FALSE_ALARM_RATE)
            scores[row] = 0;
    }
}

static void add_cause(struct causes *causes, struct cause cause)
{
    ARRAY_EACH (known, &causes->all)
        if (known->attribution.function == cause.attribution.function)
            return;
    *ARRAY_PUSH(&causes->all) = cause;
}

static void find_all(struct search *search, struct causes *causes)
{
    struct reading *reading = search->chosen;
    size_t rows = search->candidates->counts.count;
    AUTO(free) double *scores = xcalloc(rows, sizeof(*scores));
    for (size_t row = 0; row < rows; row++)
        if (chance_of(search, reading, reading->scores[row]) <= FALSE_ALARM_RATE &&
            contrast_rise(search->contrast, search->candidates->items[row]) > 0)
            scores[row] = reading->scores[row];
    for (size_t row; causes->all.count < MOST_CAUSES && (row = best_row(search, scores));) {
        row = widen(search, scores, narrow(search, scores, row));
        struct cause cause = cause_of(search, row);
        if (is_the_load(search, &cause.attribution))
            causes->closest = cause;
        else
            add_cause(causes, cause);
        discount(search, scores, row);
    }
    /* What is nearly all of the load has no share that could rise. */
    if (!causes->all.count && !causes->closest.attribution.function && scores[0] > 0) {
        struct cause cause = cause_of(search, 0);
        const struct attribution *named = &cause.attribution;
        if (named->high - named->low < 0.8 * contrast_rise(search->contrast, 0) ||
            is_the_load(search, named))
            causes->closest = cause;
        else
            add_cause(causes, cause);
    }
}

struct causes causes_find(const struct activity *activity, const double *levels,
                          const double *changes)
{
    AUTO(candidates_release) struct candidates candidates = candidates_of(activity);
    AUTO(search_release)
    struct search search = { activity, &candidates, .length = candidates.counts.length };
    struct causes causes = { CAUSES_TOO_FEW, .intervals = search.length,
                             .functions = candidates.functions };
    if (search.length < CAUSES_FEWEST_INTERVALS)
        return causes;
    add_readings(&search, levels, false);
    if (changes && search.reading_count)
        add_readings(&search, changes, true);
    causes.verdict = CAUSES_CONSTANT;
    for (size_t i = 0; i < search.reading_count; i++)
        test_reading(&search, &search.readings[i]);
    if (!search.chosen)
        return causes;
    if (search.chosen->chance > WORTH_A_MENTION)
        search.chosen = search.readings;

    causes.follows_change = search.chosen->is_change;
    split(&search, &causes);
    AUTO(free) double *high = activity_rates(activity, causes.is_high);
    AUTO(free) double *low = activity_rates(activity, causes.is_low);
    search.contrast = (struct contrast){ high, low };
    find_all(&search, &causes);
    causes.verdict = causes.all.count                      ? CAUSES_FOUND
                     : causes.closest.attribution.function ? CAUSES_OVERALL_LOAD
                                                           : CAUSES_NONE;
    size_t row = best_row(&search, search.chosen->scores);
    if (causes.verdict == CAUSES_NONE && row &&
        contrast_rise(search.contrast, candidates.items[row]) > 0 &&
        chance_of(&search, search.chosen, search.chosen->scores[row]) <= WORTH_A_MENTION)
        causes.closest = cause_of(&search, row);
    return causes;
}
