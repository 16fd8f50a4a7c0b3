/* What record, get and replay do with a profile: write the files that -o names, and say how far
 * it can be trusted. */
#pragma once

#include "common/graph_options.h"
#include "common/filter_options.h"

#define DELIVERY_LETTERS "o:"
#define DELIVERY_OPTIONS { "output", required_argument, NULL, 'o' }, FILTER_OPTIONS, DRAWING_OPTIONS
#define DELIVERY_HELP                                                                              \
    "  -o, --output FILE    write FILE.svg, .folded, .json, .pb.gz, .speedscope.json or .txt;\n"   \
    "                       may be repeated\n\n" FILTER_HELP "\n" DRAWING_HELP

struct delivery {
    ARRAY(const char *) paths;
    struct filter filter; /* its range is for the source to apply */
    struct render_options render;
};

void delivery_release(struct delivery *delivery);
DEFINE_AUTO_VALUE(delivery_release, struct delivery)

/* Takes one of the options above. */
struct error *delivery_option(struct delivery *delivery, int option, const char *value);

/* Finds what would stop the files being written, before any time is spent on a profile. */
struct error *delivery_check(const struct delivery *delivery);

/* Filters the profile, prints its quality and notes on standard error, and writes the files. */
struct error *delivery_save(const struct delivery *delivery, struct profile *profile);

/* Likewise, but with no -o writes folded stacks to standard output. */
struct error *delivery_save_or_print(const struct delivery *delivery, struct profile *profile);
