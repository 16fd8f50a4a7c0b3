/* pmflamegraph render: any profiler's output as a flame graph, with flamegraph.pl's options. */
#include "common/command.h"
#include "common/graph_options.h"
#include "common/input_options.h"

#include "analysis/diff.h"
#include "base/text.h"
#include "export/output.h"

#include <strings.h>

enum {
    OPTION_FLAMECHART = GRAPH_OPTIONS_END,
    OPTION_HELP,
    OPTION_FORMAT,
};

/* flamegraph.pl's options come first, up to --help. */
static const struct option table[] = {
    GRAPH_OPTIONS_OPTIONS,
    { "flamechart", no_argument, NULL, OPTION_FLAMECHART },
    { "help", no_argument, NULL, OPTION_HELP },
    { "output", required_argument, NULL, 'o' },
    { "format", required_argument, NULL, OPTION_FORMAT },
    INPUT_OPTIONS,
    { 0 },
};

extern const struct command render_command;

/* An abbreviation that flamegraph.pl takes means the same here, whatever options were added. Leaves
 * *found NULL if nothing fits. */
static struct error *find_option(const char *name, size_t length, const struct option **found)
{
    AUTO(buffer_release) struct buffer candidates = { 0 };
    size_t count = 0;
    *found = NULL;
    for (const struct option *row = table; row->name; row++) {
        if (strlen(row->name) == length && strncasecmp(row->name, name, length) == 0) {
            *found = row;
            return NULL;
        }
    }
    for (const struct option *row = table; row->name; row++) {
        if (length && strncasecmp(row->name, name, length) == 0) {
            buffer_printf(&candidates, "%s--%s", count++ ? ", " : "", row->name);
            *found = row;
        }
        if (row->val == OPTION_HELP && count)
            break;
    }
    if (count > 1)
        return error_new(ERROR_USAGE, "--%.*s is ambiguous: it could be %s", (int)length, name,
                         buffer_text(&candidates));
    return NULL;
}

/* Perl's Getopt::Long also takes -name and +name, in any case. Such words are spelled out for
 * getopt_long(), and kept in `words`. */
static struct error *spell_out_options(int argc, char **argv, struct names *words)
{
    for (int i = 1; i < argc && !text_equal(argv[i], "--"); i++) {
        if ((argv[i][0] != '-' && argv[i][0] != '+') || !argv[i][1])
            continue;
        const char *name = argv[i] + (text_starts_with(argv[i], "--") ? 2 : 1);
        size_t length = strcspn(name, "=");
        const struct option *row;
        TRY(find_option(name, length, &row));
        if (!row && (argv[i][0] == '+' || text_starts_with(argv[i], "-o")))
            continue;
        AUTO(free)
        char *word = xasprintf("--%s%s", row ? row->name : "", name + (row ? length : 0));
        argv[i] = (char *)names_text(words, names_intern_text(words, word));
        i += row && row->has_arg && !name[length];
    }
    return NULL;
}

struct arguments {
    struct input_options input;
    struct render_options graph_options;
    const struct output_format *format;
    const char *path;
    bool help;
};

static void arguments_release(struct arguments *arguments)
{
    input_options_release(&arguments->input);
}
DEFINE_AUTO_VALUE(arguments_release, struct arguments)

static struct error *parse(int argc, char **argv, struct arguments *arguments)
{
    struct error *err = NULL;
    for (int option; (option = command_next_option(argc, argv, "o:", table, &err)) != -1;) {
        if (option == 'o')
            arguments->path = text_equal(optarg, "-") ? NULL : optarg;
        else if (option == OPTION_FORMAT)
            TRY(output_format_named(optarg, &arguments->format));
        else if (option == OPTION_FLAMECHART)
            arguments->graph_options.chart = arguments->input.ordered = true;
        else if (option == OPTION_HELP)
            arguments->help = true;
        else if (graph_options_owns(option))
            TRY(graph_options_set(&arguments->graph_options, option, optarg));
        else
            TRY(input_option(&arguments->input, option, optarg));
    }
    TRY(err);
    if (!arguments->format && arguments->path)
        return output_format_of_path(arguments->path, &arguments->format);
    if (!arguments->format)
        arguments->format = &output_svg;
    return NULL;
}

static struct error *render(int argc, char **argv)
{
    AUTO(names_free) struct names *words = names_new();
    AUTO(arguments_release) struct arguments arguments = { 0 };
    TRY(spell_out_options(argc, argv, words));
    TRY(parse(argc, argv, &arguments));
    if (arguments.help) {
        fputs(render_command.help, stdout);
        return NULL;
    }

    memory_expect_large_tables();
    AUTO(input_release) struct input input = { 0 };
    arguments.input.differential = !arguments.graph_options.chart;
    TRY(input_read_aloud(argv + optind, argc - optind, &arguments.input, &input));
    struct profile *profile = input.profile;
    struct render_options options = arguments.graph_options;
    if (options.total &&
        options.total * profile->info.weight_per_count < profile_total_weight(profile))
        command_say("--total is ignored, as it is less than the sum of the counts");

    AUTO(free) double *before = input.before ? diff_align(profile, input.before) : NULL;
    /* As flamegraph.pl draws it, unless nothing would be left. */
    struct render_difference difference = { .before = before,
                                            .by_self = true,
                                            .hide_vanished =
                                                before && profile_total_weight(profile) > 0 };
    options.difference = before ? &difference : NULL;
    if (before && arguments.format != &output_svg && arguments.format != &output_folded)
        command_say("the input has two columns of counts; only the second is written");
    return arguments.path ? output_save(arguments.format, profile, &options, arguments.path)
                          : output_write(arguments.format, profile, &options, stdout);
}

const struct command render_command = {
    .name = "render",
    .summary = "draw any profiler's output as a flame graph, or export it",
    .help =
        "Usage: pmflamegraph render [OPTION...] [FILE...] > graph.svg\n"
        "Draws the stacks of the files, or of standard input. Folded text with two counts\n"
        "on each line gives a differential graph.\n"
        "\n"
        "  -o, --output FILE     write there, in the format that its extension names:\n"
        "                        .svg .folded .pb.gz .speedscope.json .json .txt\n"
        "  --format FORMAT       svg, folded, pprof, speedscope, json or top\n"
        "\n"
        "The options of flamegraph.pl, which may be abbreviated:\n"
        "  --title TEXT, --subtitle TEXT\n"
        "  --countname TEXT      what the counts are (samples)\n"
        "  --nametype TEXT       what the frames are (Function:)\n"
        "  --notes TEXT          a comment in the file\n"
        "  --encoding NAME       of names that are not UTF-8\n"
        "  --colors PALETTE      mixed (default), hot, mem, io, wakeup, chain, java, js, perl,\n"
        "                        red, green, blue, aqua, yellow, purple or orange\n"
        "  --bgcolors COLOR      yellow, blue, green, grey or #rrggbb\n"
        "  --hash                like shades for names that begin alike\n"
        "  --random              other shades each time\n"
        "  --cp                  keep each function's colour in ./palette.map\n"
        "  --nameattr FILE       links and tooltips for functions\n"
        "  --width PIXELS        of the picture (1200)\n"
        "  --height PIXELS       of a frame (16)\n"
        "  --minwidth PIXELS|N%  leave narrower frames to the viewer (0.1)\n"
        "  --fonttype FONT, --fontsize PIXELS (12), --fontwidth SHARE (0.59)\n"
        "  --total COUNT         what the whole width stands for\n"
        "  --factor NUMBER       multiply the counts\n"
        "  --inverted            an icicle graph\n"
        "  --reverse             merge stacks from their leaves\n"
        "  --flamechart          keep the order of the input\n"
        "  --negate              swap red and blue in a differential graph\n"
        "\n" INPUT_HELP,
    .run = render,
};
