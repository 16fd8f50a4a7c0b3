/* pmflamegraph diff: two profiles as difffolded.pl's text, a differential graph, a table of the
 * largest changes, or a regression gate. */
#include "common/command.h"
#include "common/difference.h"
#include "common/graph_options.h"
#include "common/input_options.h"

#include "analysis/changes.h"
#include "analysis/diff.h"
#include "base/draft.h"
#include "base/text.h"
#include "export/output.h"

#include <limits.h>
#include <malloc.h>
#include <math.h>

enum {
    OPTION_BY = 0x100,
    OPTION_TOP,
    OPTION_FAIL_ABOVE,
    OPTION_STRICT,
    OPTION_SAMPLE_WEIGHT,
    DEFAULT_TOP = 15,
};

/* Totals that differ by more than this factor colour a graph all one way. */
#define UNEQUAL_TOTALS 1.25

extern const struct command diff_command;

struct comparison {
    struct input_options input;
    struct render_options graph_options;
    const char *path;
    const struct output_format *format; /* of the file at `path` */
    bool help, normalize, strip_hex, by_self, strict;
    double top, fail_above, sample_weight; /* 0 unless given */

    struct input sides[2];
    struct noise_run runs[2];
    struct buffer table;
};

static void comparison_release(struct comparison *comparison)
{
    input_options_release(&comparison->input);
    input_release(&comparison->sides[0]);
    input_release(&comparison->sides[1]);
    buffer_release(&comparison->table);
}
DEFINE_AUTO_VALUE(comparison_release, struct comparison)

static struct error *parse_positive(const char *option, const char *value, double most, double *out)
{
    char *end;
    *out = strtod(value, &end);
    if ((*end && !text_equal(end, "%")) || !(*out > 0 && *out <= most))
        return error_new(ERROR_USAGE, "%s needs a number above 0 and up to %g, not '%s'", option,
                         most, value);
    return NULL;
}

static struct error *take_option(struct comparison *comparison, int option, const char *value)
{
    comparison->help |= option == 'h';
    comparison->normalize |= option == 'n';
    comparison->strip_hex |= option == 's';
    comparison->strict |= option == OPTION_STRICT;
    switch (option) {
    case 'o':
        comparison->path = value;
        TRY(output_format_of_path(value, &comparison->format));
        if (comparison->format != &output_svg && comparison->format != &output_folded &&
            comparison->format != &output_top)
            return error_new(ERROR_USAGE, "a difference is written as .svg, .folded or .txt");
        return NULL;
    case OPTION_BY:
        comparison->by_self = text_equal(value, "self");
        if (!comparison->by_self && !text_equal(value, "total") && !text_equal(value, "inclusive"))
            return error_new(ERROR_USAGE, "--by needs total or self, not '%s'", value);
        return NULL;
    case OPTION_TOP:
        return parse_positive("--top", value, 1e9, &comparison->top);
    case OPTION_FAIL_ABOVE:
        return parse_positive("--fail-above", value, 100, &comparison->fail_above);
    case OPTION_SAMPLE_WEIGHT:
        return parse_positive("--sample-weight", value, 1e18, &comparison->sample_weight);
    default:
        return graph_options_owns(option)
                   ? graph_options_set(&comparison->graph_options, option, value)
                   : input_option(&comparison->input, option, value);
    }
}

static struct error *parse(int argc, char **argv, struct comparison *comparison)
{
    static const struct option table[] = {
        { "output", required_argument, NULL, 'o' },
        { "normalize", no_argument, NULL, 'n' },
        { "strip-hex", no_argument, NULL, 's' },
        { "by", required_argument, NULL, OPTION_BY },
        { "top", required_argument, NULL, OPTION_TOP },
        { "fail-above", required_argument, NULL, OPTION_FAIL_ABOVE },
        { "strict", no_argument, NULL, OPTION_STRICT },
        { "sample-weight", required_argument, NULL, OPTION_SAMPLE_WEIGHT },
        GRAPH_OPTIONS_OPTIONS,
        INPUT_OPTIONS,
        { 0 },
    };
    struct error *err = NULL;
    for (int option; (option = command_next_option(argc, argv, "hnso:", table, &err)) != -1;)
        TRY(take_option(comparison, option, optarg));
    if (err || comparison->help)
        return err;
    if (argc - optind != 2)
        return error_new(ERROR_USAGE, "diff needs two files, BEFORE and AFTER: see 'pmflamegraph "
                                      "diff --help'");
    if (text_equal(argv[optind], "-") && text_equal(argv[optind + 1], "-"))
        return error_new(ERROR_USAGE, "only one of the two files can be standard input");
    return NULL;
}

/* Each pass over the stacks takes arrays as large as the profile, and frees them. The C library
 * would give those of over 32 MB back to the kernel, and have the next ones faulted in anew. */
static void keep_freed_memory(void)
{
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, INT_MAX);
}

static struct error *read_sides(struct comparison *comparison, char *const paths[2])
{
    struct input before = { 0 }, after = { 0 };
    struct error *err = input_read(&paths[0], 1, &comparison->input, &before);
    if (!err)
        err = input_read(&paths[1], 1, &comparison->input, &after);
    comparison->sides[0] = before;
    comparison->sides[1] = after;
    TRY(err);
    keep_freed_memory();
    TRY(difference_prepare(before.profile, after.profile));
    for (int side = 0; side < 2; side++) {
        struct profile *profile = comparison->sides[side].profile;
        if (comparison->sample_weight)
            profile->info.sample_weight =
                comparison->sample_weight * profile->info.weight_per_count;
        if (!profile->info.count_name)
            string_replace(&profile->info.count_name, comparison->graph_options.count_name);
        comparison->runs[side] = noise_run_of(profile);
    }
    bool is_judged = comparison->path || comparison->top || comparison->fail_above;
    if (is_judged && !before.profile->info.sample_weight && !after.profile->info.sample_weight) {
        AUTO(free) double *earlier = diff_align(after.profile, before.profile);
        noise_allow_for_scatter(comparison->runs, after.profile, earlier);
    }
    return NULL;
}

/* Says what the statistics and the colours rest on, where that is not plain. */
static void note_doubts(const struct comparison *comparison, bool tabled)
{
    const struct noise_run *runs = comparison->runs;
    struct profile *after = comparison->sides[1].profile;
    bool drawn = comparison->format == &output_svg;
    for (int side = 0; side < 2 && tabled; side++)
        if (runs[side].guessed)
            profile_notef(
                after,
                "%s: the counts do not look like samples, so one sample is taken to count "
                "%.10g; correct that with --sample-weight.",
                side ? "After" : "Before",
                runs[side].sample_weight / comparison->sides[side].profile->info.weight_per_count);
    if (drawn && !comparison->normalize &&
        fmax(runs[0].total, runs[1].total) > UNEQUAL_TOTALS * fmin(runs[0].total, runs[1].total))
        profile_note(after,
                     "The totals differ, and the colours compare counts: -n compares shares.");
}

static struct error *save_table(const struct comparison *comparison)
{
    AUTO(draft_release) struct draft draft = { 0 };
    TRY(draft_open(&draft, comparison->path));
    fwrite(comparison->table.data, 1, comparison->table.size, draft.file);
    return draft_commit(&draft);
}

static struct error *write_stacks(struct comparison *comparison)
{
    struct profile *after = comparison->sides[1].profile;
    for (int side = 0; side < 2 && comparison->strip_hex; side++)
        diff_respell(comparison->sides[side].profile, diff_without_hex);
    AUTO(difference_release)
    struct render_difference difference =
        difference_between(comparison->sides[0].profile, after, comparison->runs,
                           comparison->normalize, comparison->format == &output_svg);
    difference.by_self = comparison->by_self;
    struct render_options options = comparison->graph_options;
    options.difference = &difference;
    return comparison->path ? output_save(comparison->format, after, &options, comparison->path)
                            : output_write(&output_folded, after, &options, stdout);
}

static void tabulate(struct comparison *comparison)
{
    AUTO(changes_release)
    struct changes changes =
        changes_between(comparison->sides[0].profile, comparison->sides[1].profile,
                        comparison->runs, comparison->by_self);
    changes_describe(&changes, comparison->top ? comparison->top : DEFAULT_TOP, &comparison->table);
    if (!comparison->fail_above)
        return;
    enum verdict verdict = changes_judge(&changes, comparison->fail_above, &comparison->table);
    if (verdict == VERDICT_REGRESSION)
        command_exit_status = EXIT_REGRESSION;
    else if (verdict == VERDICT_INCONCLUSIVE && comparison->strict)
        command_exit_status = EXIT_FAILURE;
}

static struct error *diff(int argc, char **argv)
{
    AUTO(comparison_release) struct comparison comparison = { 0 };
    TRY(parse(argc, argv, &comparison));
    if (comparison.help) {
        fputs(diff_command.help, stdout);
        return NULL;
    }
    TRY(read_sides(&comparison, argv + optind));
    /* Standard output holds the table, unless it is needed for the stacks. */
    bool tabled = comparison.path || comparison.top || comparison.fail_above;
    note_doubts(&comparison, tabled);
    ARRAY_EACH (note, &comparison.sides[1].profile->notes)
        command_say("%s", *note);
    if (!tabled)
        return write_stacks(&comparison);
    tabulate(&comparison);
    fputs(buffer_text(&comparison.table), stdout);
    if (!comparison.path)
        return NULL;
    return comparison.format == &output_top ? save_table(&comparison) : write_stacks(&comparison);
}

const struct command diff_command = {
    .name = "diff",
    .summary = "compare two profiles, or fail on a regression",
    .help = "Usage: pmflamegraph diff [OPTION...] BEFORE AFTER\n"
            "Prints each stack with its two counts, as difffolded.pl does. With -o, --top or\n"
            "--fail-above, prints the functions whose shares changed most instead.\n"
            "\n"
            "  -o, --output FILE     write FILE.svg, a differential graph; .folded; or .txt\n"
            "  -n, --normalize       scale BEFORE to the total of AFTER\n"
            "  -s, --strip-hex       write every address as 0x...\n"
            "  --by total|self       colour, list and judge a function with its callees\n"
            "                        (default) or without\n"
            "  --top N               list that many functions (15)\n"
            "  --fail-above POINTS   exit with 3 if a share rose by more percentage points,\n"
            "                        and sampling noise does not explain that\n"
            "  --strict              exit with 1 if there are too few samples to tell\n"
            "  --sample-weight N     what one sample counts, if not 1\n"
            "\n" GRAPH_OPTIONS_HELP "\n" INPUT_HELP,
    .run = diff,
};
