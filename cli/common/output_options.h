/* What record, get and replay do with a profile: write the files that -o names, and say how far
 * it can be trusted. */
#pragma once

#include "common/filter_options.h"
#include "common/graph_options.h"

#define OUTPUT_OPTIONS_LETTERS "o:"
#define OUTPUT_OPTIONS_OPTIONS                                                                     \
    { "output", required_argument, NULL, 'o' }, FILTER_OPTIONS, GRAPH_OPTIONS_OPTIONS
#define OUTPUT_OPTIONS_HELP                                                                        \
    "  -o, --output FILE    write FILE.svg, .folded, .json, .pb.gz, .speedscope.json or .txt;\n"   \
    "                       may be repeated\n\n" FILTER_HELP "\n" GRAPH_OPTIONS_HELP

struct output_options {
    ARRAY(const char *) paths;
    struct filter filter; /* its range is for the source to apply */
    struct render_options render;
};

void output_options_release(struct output_options *output);
DEFINE_AUTO_VALUE(output_options_release, struct output_options)

/* Takes one of the options above. */
struct error *output_options_option(struct output_options *output, int option, const char *value);

/* Finds what would stop the files being written, before any time is spent on a profile. */
struct error *output_options_check(const struct output_options *output);

/* Filters the profile, prints its quality and notes on standard error, and writes the files. */
struct error *output_options_save(const struct output_options *output, struct profile *profile);

/* Likewise, but with no -o writes folded stacks to standard output. */
struct error *output_options_save_or_print(const struct output_options *output,
                                           struct profile *profile);
