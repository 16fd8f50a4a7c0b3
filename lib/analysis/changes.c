#include "analysis/changes.h"

#include "analysis/diff.h"
#include "analysis/top.h"
#include "base/spell.h"
#include "base/text.h"

#include <math.h>

#define FALSE_ALARM_RATE 0.001
#define ERRORS_TO_PASS 2

enum {
    MOST_REGRESSIONS_NAMED = 10
};

static double percent(double weight, const struct noise_run *run)
{
    return run->total > 0 ? 100 * weight / run->total : 0;
}

/* Of equal changes, that of a caller is mostly its callee's, which has the smaller share. */
static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    if (fabs(a->points) != fabs(b->points))
        return fabs(a->points) > fabs(b->points) ? -1 : 1;
    if (a->points != b->points)
        return a->points > b->points ? -1 : 1;
    return a->after != b->after ? (a->after < b->after ? -1 : 1) : strcmp(a->function, b->function);
}

/* The profile's nodes, named as functions. Siblings that become alike stay apart, which changes no
 * function's weight and spares a large profile a table to find them in. */
static struct node *renamed_nodes(const struct profile *profile, struct names *functions)
{
    AUTO(free) name_id *known = xcalloc(names_count(profile->names), sizeof(*known));
    AUTO(buffer_release) struct buffer text = { 0 };
    struct node *nodes = xreallocarray(NULL, profile->nodes.count, sizeof(*nodes));
    for (node_id id = 0; id < profile->nodes.count; id++) {
        name_id name = (nodes[id] = profile->nodes.items[id]).name;
        if (name && !known[name]) {
            text.size = 0;
            diff_function_name(&text, names_text(profile->names, name),
                               names_length(profile->names, name));
            known[name] = names_intern(functions, buffer_text(&text), text.size);
        }
        nodes[id].name = known[name];
    }
    return nodes;
}

/* The weight of each function of a profile, by its name in `functions`. */
static double *weigh(struct names *functions, const struct profile *profile, bool by_self,
                     size_t most_names)
{
    AUTO(free) struct node *nodes = renamed_nodes(profile, functions);
    struct profile renamed = { .names = functions, .nodes = { nodes, profile->nodes.count } };
    size_t count;
    AUTO(free) struct top_function *rows = top_functions(&renamed, &count);
    double *weights = xcalloc(most_names, sizeof(*weights));
    for (size_t i = 0; i < count; i++)
        weights[rows[i].name] = by_self ? rows[i].self : rows[i].total;
    return weights;
}

struct changes changes_between(const struct profile *before, const struct profile *after,
                               const struct noise_run runs[2], bool by_self)
{
    struct changes changes = { { runs[0], runs[1] }, by_self, .functions = names_new() };
    size_t most_names = names_count(before->names) + names_count(after->names);
    AUTO(free) double *earlier = weigh(changes.functions, before, by_self, most_names);
    AUTO(free) double *later = weigh(changes.functions, after, by_self, most_names);
    for (name_id name = 1; name < names_count(changes.functions); name++) {
        if (earlier[name] == 0 && later[name] == 0)
            continue;
        double points = percent(later[name], &runs[1]) - percent(earlier[name], &runs[0]);
        *ARRAY_PUSH(&changes.all) = (struct change){
            .function = names_text(changes.functions, name),
            .before = earlier[name],
            .after = later[name],
            .points = round(points * 1e9) / 1e9, /* 55% less 50% is no more than 5 */
            .deviation = noise_of_shares(runs, earlier[name], later[name]),
        };
    }
    if (changes.all.items)
        qsort(changes.all.items, changes.all.count, sizeof(struct change), compare_changes);
    return changes;
}

void changes_release(struct changes *changes)
{
    free(take(&changes->all.items));
    names_free(take(&changes->functions));
}

static void describe_samples(const struct changes *changes, struct buffer *out)
{
    for (int run = 0; run < 2; run++) {
        buffer_add_text(out, changes->runs[run].guessed ? "about " : "");
        spell_grouped(out, round(noise_samples(&changes->runs[run])));
        buffer_add_text(out, run ? " after" : " samples before and ");
    }
}

void changes_describe(const struct changes *changes, size_t limit, struct buffer *out)
{
    buffer_printf(out, "Shares of functions %s their callees, in ",
                  changes->by_self ? "without" : "with");
    describe_samples(changes, out);
    buffer_add_text(out, ":\n  before    after   points         function\n");
    for (size_t i = 0; i < limit && i < changes->all.count; i++) {
        const struct change *change = &changes->all.items[i];
        if (change->points == 0) {
            buffer_add_text(out, i ? "" : "No function's share changed.\n");
            break;
        }
        buffer_printf(out, "%7.2f%% %7.2f%% %+8.2f  %-5s  ",
                      percent(change->before, &changes->runs[0]),
                      percent(change->after, &changes->runs[1]), change->points,
                      fabs(change->deviation) < NOISE_DEVIATIONS ? "noise" : "");
        text_add_printable(out, change->function);
        buffer_add_char(out, '\n');
    }
}

/* Each function is a chance of a false alarm, unless it has too few samples to rise that far even
 * if they all fell into the later run. */
static double alarm_deviation(const struct changes *changes, double points)
{
    const struct noise_run *runs = changes->runs;
    size_t candidates = 0;
    ARRAY_EACH (change, &changes->all) {
        double samples =
            change->before / runs[0].sample_weight + change->after / runs[1].sample_weight;
        candidates += 100 * samples > points * noise_samples(&runs[1]);
    }
    return noise_limit(FALSE_ALARM_RATE / fmax(candidates, 1));
}

static void describe_rise(const struct changes *changes, const struct change *change,
                          struct buffer *out)
{
    text_add_printable(out, change->function);
    buffer_printf(out, " rose by %.2f points, from %.2f%% to %.2f%%", change->points,
                  percent(change->before, &changes->runs[0]),
                  percent(change->after, &changes->runs[1]));
}

static void describe_too_few(const struct changes *changes, double points, struct buffer *out)
{
    buffer_add_text(out, "inconclusive: ");
    describe_samples(changes, out);
    buffer_printf(out, " are too few to tell a rise of %g points from noise; ", points);
    /* A share of a half is the noisiest: two runs of N samples differ by sqrt(1 / 2N). */
    spell_grouped(out, ceil(pow(100 * ERRORS_TO_PASS / points, 2) / 2));
    buffer_add_text(out, " in each would be enough\n");
}

static bool has_too_few_samples(const struct changes *changes, double points)
{
    const struct noise_run *runs = changes->runs;
    ARRAY_EACH (change, &changes->all)
        if (100 * ERRORS_TO_PASS * noise_share_error(runs, change->before, change->after) > points)
            return true;
    return runs[0].total <= 0 || runs[1].total <= 0;
}

enum verdict changes_judge(const struct changes *changes, double points, struct buffer *out)
{
    double alarm = alarm_deviation(changes, points);
    bool too_few = has_too_few_samples(changes, points);
    const struct change *suspect = NULL;
    size_t regressions = 0;
    ARRAY_EACH (change, &changes->all) {
        if (change->points <= points)
            continue;
        /* Real runs differ by a little more than sampling. A threshold that lies within the noise
         * would not absorb that, so then the part of the rise above it must stand out alone. */
        if (change->deviation * (too_few ? 1 - points / change->points : 1) < alarm) {
            suspect = suspect ? suspect : change;
        } else if (regressions++ < MOST_REGRESSIONS_NAMED) {
            buffer_add_text(out, "regression: ");
            describe_rise(changes, change, out);
            buffer_add_char(out, '\n');
        }
    }
    if (regressions > MOST_REGRESSIONS_NAMED)
        buffer_printf(out, "and %zu more\n", regressions - MOST_REGRESSIONS_NAMED);
    if (regressions)
        return VERDICT_REGRESSION;
    if (too_few) {
        describe_too_few(changes, points, out);
    } else if (suspect) {
        buffer_add_text(out, "inconclusive: ");
        describe_rise(changes, suspect, out);
        buffer_add_text(out, ", but with so few samples that may be noise; record more\n");
    } else {
        buffer_printf(out, "pass: no function's share rose by more than %g points\n", points);
        return VERDICT_PASS;
    }
    return VERDICT_INCONCLUSIVE;
}
