#include "analysis/changes.h"

#include "analysis/diff.h"
#include "support/stacks.h"

#include <math.h>

enum {
    FUNCTIONS = 60
};

/* A simulated run of a program whose functions' shares fall off as 1/n, under six callers. */
struct run {
    int samples;
    double extra_share; /* that goes to the function f5 besides */
    bool uneven;        /* periods vary a hundredfold, as perf's do when it holds a frequency */
};

static struct profile *simulate(struct run run, unsigned short seed[3])
{
    struct profile *profile = profile_new();
    node_id leaves[FUNCTIONS];
    for (int i = 0; i < FUNCTIONS; i++) {
        AUTO(free) char *stack = xasprintf("main;caller%d;f%d", i % 6, i);
        leaves[i] = profile_add_stack(profile, PROFILE_ROOT, stack, strlen(stack), 0);
    }
    double squares = 0;
    for (int i = 0; i < run.samples; i++) {
        int function = erand48(seed) < run.extra_share ? 5 : (int)pow(FUNCTIONS, erand48(seed)) - 1;
        double weight = run.uneven ? round(30000 * pow(100, erand48(seed))) : 1;
        profile->nodes.items[leaves[function]].weight += weight;
        squares += weight * weight;
    }
    profile->info.sample_weight = squares / profile_total_weight(profile);
    return profile;
}

static enum verdict judge(const struct profile *before, const struct profile *after, double points)
{
    struct noise_run runs[2] = { noise_run_of(before), noise_run_of(after) };
    AUTO(changes_release) struct changes changes = changes_between(before, after, runs, false);
    AUTO(buffer_release) struct buffer reasons = { 0 };
    return changes_judge(&changes, points, &reasons);
}

static int count_verdicts(enum verdict wanted, int trials, struct run earlier, struct run later,
                          double points)
{
    unsigned short seed[3] = { 1, 2, 3 };
    int count = 0;
    for (int trial = 0; trial < trials; trial++) {
        AUTO(profile_free) struct profile *before = simulate(earlier, seed);
        AUTO(profile_free) struct profile *after = simulate(later, seed);
        count += judge(before, after, points) == wanted;
    }
    return count;
}

TEST(runs_of_one_program_raise_at_most_three_false_alarms_in_a_thousand)
{
    static const struct run pairs[][2] = {
        { { 30 }, { 30 } },
        { { 1000 }, { 1000 } },
        { { 3000 }, { 40 } },
        { { 40 }, { 3000 } },
        { { 1000, .uneven = true }, { 1000, .uneven = true } },
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        /* So low a threshold leaves all the work to the statistics. */
        int alarms = count_verdicts(VERDICT_REGRESSION, 1000, pairs[i][0], pairs[i][1], 0.1);
        print_message("%d and %d samples: %d false alarms\n", pairs[i][0].samples,
                      pairs[i][1].samples, alarms);
        EXPECT(alarms <= 3);
    }
}

TEST(with_enough_samples_the_same_program_passes_and_a_slower_one_fails)
{
    struct run same = { 3000 }, slower = { 3000, .extra_share = 0.1 };
    EXPECT(count_verdicts(VERDICT_PASS, 100, same, same, 5) >= 99);
    EXPECT(count_verdicts(VERDICT_REGRESSION, 100, same, slower, 5) >= 99);
}

TEST(with_few_samples_a_slower_program_never_passes)
{
    EXPECT_INT(count_verdicts(VERDICT_PASS, 200, (struct run){ 100 }, (struct run){ 100, 0.1 }, 5),
               0);
}

static double samples_of(const char *text)
{
    AUTO(profile_free) struct profile *profile = stacks_from_text(text);
    struct noise_run run = noise_run_of(profile);
    return noise_samples(&run);
}

TEST(periods_are_not_taken_for_numbers_of_samples)
{
    EXPECT(samples_of("a 6000\nb 4000\n") == 10000);
    EXPECT(samples_of("a 30303030\nb 20202020\n") == 5);
    EXPECT(samples_of("a 750000\nb 250000\n") == 4);
    EXPECT(samples_of("start 1\nexec 12\na 3000001\nb 9000107\n") < 5);
    EXPECT(samples_of("a 0.5\nb 1.5\n") == 4);
    EXPECT(samples_of("p 1 1.0: 5000 cycles:\n\t1 a (/p)\n\np 1 2.0: 5000 cycles:\n\t1 a (/p)\n") ==
           2);
}

TEST(a_function_is_the_same_whatever_its_line_or_address)
{
    static const char *const names[][2] = {
        { "run (app.py:12)_[j]", "run (app.py)" },
        { "app.js:run:12:7", "app.js:run" },
        { "io (tid 4100)", "io" },
        { "main+40", "main" },
        { "main+0x1f_[k]", "main_[k]" },
        { "[libc.so.6+0x22555]", "[libc.so.6]" },
        { "[libc.so.6 <7f02>]", "[libc.so.6]" },
        { "Lambda/0x00007f39.run", "Lambda/0x....run" },
        { "sha256::x86_64_[i]", "sha256::x86_64" },
        { "Array<int, 3>::operator+", "Array<int, 3>::operator+" },
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO(buffer_release) struct buffer name = { 0 };
        diff_function_name(&name, names[i][0], strlen(names[i][0]));
        EXPECT_STR(buffer_text(&name), names[i][1]);
    }
}

TEST(a_change_is_noise_or_not_by_what_is_compared)
{
    AUTO(profile_free) struct profile *before = stacks_from_text("a;b 500\na;c 500\ngone 60\n");
    AUTO(profile_free) struct profile *after = stacks_from_text("a;b 1010\na;c 990\n");
    struct noise_run runs[2] = { noise_run_of(before), noise_run_of(after) };
    AUTO(free) double *weights = diff_align(after, before);
    node_id a = profile_add_stack(after, PROFILE_ROOT, "a", 1, 0);
    node_id b = profile_add_stack(after, a, "b", 1, 0);
    node_id gone = profile_add_stack(after, PROFILE_ROOT, "gone", 4, 0);
    AUTO(free) bool *shares = diff_find_noise(after, weights, runs, true, false);
    AUTO(free) bool *counts = diff_find_noise(after, weights, runs, false, false);
    AUTO(free) bool *own_counts = diff_find_noise(after, weights, runs, false, true);
    EXPECT(weights[gone] == 60 && !shares[gone]);
    EXPECT(shares[b] && !counts[b]);
    EXPECT(!counts[a] && own_counts[a]);
}
