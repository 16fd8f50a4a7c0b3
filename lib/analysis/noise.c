#include "analysis/noise.h"

#include "base/text.h"
#include "model/frame.h"
#include "model/spelling.h"

#include <math.h>

/* No profile has this many samples, and no timer's period is shorter than this many nanoseconds. */
#define MOST_SAMPLES 1e7
#define SHORTEST_TIMER_PERIOD 1e5
/* A common factor of large weights that is no coincidence. */
#define SHORTEST_PERIOD 1e3

/* Sizes in bytes have this factor, and counts of samples seldom do. */
#define BLOCK_BYTES 512
/* The median of the square of a normal deviate. */
#define MEDIAN_SQUARE 0.455

enum {
    FEWEST_STACKS_TO_COMPARE = 8,
    MOST_SCATTER = 9, /* three times the deviation that sampling gives */
};

static double common_factor(double a, double b)
{
    while (b > 0) {
        double rest = fmod(a, b);
        a = b;
        b = rest;
    }
    return a;
}

static int compare_weights(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* The lightest stacks are single samples, except that perf starts with periods near 1. So this is
 * the weight of a stack when those lighter than it have a twentieth of the profile. */
static double weight_of_light_stack(const struct profile *profile, double total)
{
    size_t count = 0, at = 0;
    AUTO(free) double *weights = xcalloc(profile->nodes.count, sizeof(*weights));
    ARRAY_EACH (node, &profile->nodes)
        if (node->weight != 0)
            weights[count++] = node->weight;
    qsort(weights, count, sizeof(*weights), compare_weights);
    for (double sum = 0; at + 1 < count && (sum += weights[at]) < total / 20;)
        at++;
    return weights[at];
}

/* Stacks that end so weigh microseconds or bytes, in our folded text and in bcc's. */
static bool has_stacks_of_amounts(const struct profile *profile)
{
    double total = 0, of_amounts = 0;
    ARRAY_EACH (node, &profile->nodes) {
        if (node->weight == 0)
            continue;
        const char *leaf = names_text(profile->names, node->name);
        total += node->weight;
        if (frame_is_waiting(leaf) || frame_is_transfer(leaf) ||
            frame_starts_other_side(
                names_text(profile->names, profile->nodes.items[node->parent].name)) ||
            text_ends_with(leaf, FRAME_OTHER_SIDE_MARK))
            return true;
        if (text_starts_with(leaf, "finish_task_switch") || text_starts_with(leaf, "schedule") ||
            text_starts_with(leaf, "__schedule"))
            of_amounts += node->weight;
    }
    return of_amounts > 0.9 * total;
}

struct noise_run noise_run_of(const struct profile *profile)
{
    const struct profile_info *info = &profile->info;
    struct noise_run run = { .total = profile_total_weight(profile), info->sample_weight };
    if (run.sample_weight > 0)
        return run;
    run.sample_weight = info->weight_per_count;
    if (run.total <= 0)
        return run;
    double factor = 0;
    bool whole = true;
    ARRAY_EACH (node, &profile->nodes) {
        if (node->weight == 0)
            continue;
        double count = node->weight / info->weight_per_count;
        whole &= count == floor(count);
        factor = !whole ? 0 : factor == 1 ? 1 : common_factor(count, factor);
    }
    bool are_amounts = (info->count_name && !text_equal(info->count_name, "samples")) ||
                       (factor > 0 && fmod(factor, BLOCK_BYTES) == 0) ||
                       has_stacks_of_amounts(profile);
    if (whole && !are_amounts && run.total / info->weight_per_count < MOST_SAMPLES &&
        factor < SHORTEST_TIMER_PERIOD)
        return run;
    run.guessed = true;
    run.sample_weight = factor >= (are_amounts ? BLOCK_BYTES : SHORTEST_PERIOD)
                            ? factor * info->weight_per_count
                            : weight_of_light_stack(profile, run.total);
    return run;
}

double noise_known_sample_weight(const struct profile *profile)
{
    const struct profile_info *info = &profile->info;
    /* The guess would take a tenth of the time of drawing. */
    if (info->sample_weight <= 0 &&
        profile_total_weight(profile) / info->weight_per_count >= MOST_SAMPLES)
        return 0;
    struct noise_run run = noise_run_of(profile);
    return run.guessed ? 0 : run.sample_weight;
}

static double median_of(double *numbers, size_t count)
{
    qsort(numbers, count, sizeof(*numbers), compare_weights);
    return numbers[count / 2];
}

void noise_allow_for_scatter(struct noise_run runs[2], const struct profile *after,
                             const double *before)
{
    AUTO(free) double *numbers = xcalloc(after->nodes.count, sizeof(*numbers));
    size_t count = 0;
    for (node_id id = 1; id < after->nodes.count; id++)
        if (before[id] > 0 && after->nodes.items[id].weight > 0)
            numbers[count++] = log(after->nodes.items[id].weight / before[id]);
    if (count < FEWEST_STACKS_TO_COMPARE)
        return;
    double usual_change = median_of(numbers, count);
    count = 0;
    for (node_id id = 1; id < after->nodes.count; id++) {
        double later = after->nodes.items[id].weight;
        if (before[id] > 0 && later > 0)
            numbers[count++] = pow(log(later / before[id]) - usual_change, 2) /
                               (runs[0].sample_weight / before[id] + runs[1].sample_weight / later);
    }
    double scatter = median_of(numbers, count) / MEDIAN_SQUARE;
    for (int run = 0; run < 2 && scatter > MOST_SCATTER; run++) {
        runs[run].sample_weight *= scatter;
        runs[run].guessed = true;
    }
}

static double surprise(double seen, double expected)
{
    return seen > 0 && expected > 0 ? 2 * seen * log(seen / expected) : 0;
}

/* How many more samples the later run has than expected, less the half. */
static double excess_of(double seen, double expected)
{
    return copysign(fmax(fabs(seen - expected) - 0.5, 0), seen - expected);
}

double noise_of_shares(const struct noise_run runs[2], double before, double after)
{
    double sizes[2] = { noise_samples(&runs[0]), noise_samples(&runs[1]) };
    if (sizes[0] <= 0 || sizes[1] <= 0)
        return 0;
    double seen = after / runs[1].sample_weight;
    double share = (before / runs[0].sample_weight + seen) / (sizes[0] + sizes[1]);
    double excess = excess_of(seen, share * sizes[1]), sum = 0;
    for (int run = 0; run < 2; run++) {
        double inside = share * sizes[run], outside = sizes[run] - inside;
        double shift = run ? excess : -excess;
        sum += surprise(inside + shift, inside) + surprise(outside - shift, outside);
    }
    return copysign(sqrt(fmax(sum, 0)), excess);
}

double noise_of_weights(const struct noise_run runs[2], double before, double after)
{
    double seen = after / runs[1].sample_weight, both = before / runs[0].sample_weight + seen;
    double expected =
        both * runs[0].sample_weight / (runs[0].sample_weight + runs[1].sample_weight);
    double excess = excess_of(seen, expected);
    double sum =
        surprise(expected + excess, expected) + surprise(both - expected - excess, both - expected);
    return copysign(sqrt(fmax(sum, 0)), excess);
}

/* After Agresti and Caffo: each run is given one more sample inside and one outside. */
double noise_share_error(const struct noise_run runs[2], double before, double after)
{
    double variance = 0;
    for (int run = 0; run < 2; run++) {
        double size = noise_samples(&runs[run]) + 2;
        double share = ((run ? after : before) / runs[run].sample_weight + 1) / size;
        variance += share * (1 - share) / size;
    }
    return sqrt(variance);
}

double noise_limit(double probability)
{
    double low = 0, high = 40;
    while (high - low > 1e-6) {
        double middle = (low + high) / 2;
        *(erfc(middle / M_SQRT2) / 2 > probability ? &low : &high) = middle;
    }
    return high;
}
