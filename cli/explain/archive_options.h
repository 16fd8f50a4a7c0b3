/* The options by which `timeline` and `why` choose archives, jobs, times and samples. */
#pragma once

#include "archive/archives.h"
#include "history/selection.h"

enum {
    ARCHIVE_OPTION_JOB = 0x2000,
    ARCHIVE_OPTION_JSON,
};

#define ARCHIVE_OPTIONS_LETTERS "a:S:T:" PCP_LETTERS
/* clang-format off */
#define ARCHIVE_OPTIONS \
    { "job", required_argument, NULL, ARCHIVE_OPTION_JOB }, \
    { "json", no_argument, NULL, ARCHIVE_OPTION_JSON }, \
    { "start", required_argument, NULL, 'S' }, \
    { "finish", required_argument, NULL, 'T' }, \
    PCP_ARCHIVE_OPTIONS, PCP_ZONE_OPTIONS
#define ARCHIVE_OPTIONS_HELP \
    PCP_ARCHIVE_HELP \
    "  -S, --start TIME     from then on: @03:12, 90s, -5min\n" \
    "  -T, --finish TIME    until then; an offset counts from -S\n" \
    "  --job JOB            only this job: an id, a name or 'latest'\n" \
    "  --json               print JSON\n" \
    PCP_ZONE_HELP
/* clang-format on */

/* All zeros is none. */
struct archive_options {
    struct pcp_options source;
    struct request *keys;
    const char *job, *start, *end;
    bool json;
    struct conditions where;
};

void archive_options_release(struct archive_options *options);
DEFINE_AUTO_VALUE(archive_options_release, struct archive_options)

/* Returns false if `option` is none of those above. */
bool archive_option(struct archive_options *options, int option, const char *value);

/* Whether an operand is KEY=VALUE. */
bool archive_options_is_key(const char *word);

/* Takes KEY=VALUE, or else one more archive, as a wildcard after -a gives. */
struct error *archive_options_operand(struct archive_options *options, struct view *view,
                                      const char *word);

/* The selection borrows from `options`, which takes the filter's conditions. */
struct error *archive_options_open(struct archive_options *options, struct filter *filter,
                                   struct archives *archives, struct selection *selection);
