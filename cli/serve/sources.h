/* The hosts and archives that the dashboard shows. A request can name no others. */
#pragma once

#include "common/source_files.h"
#include "pcp/pcp_options.h"

struct source {
    char *name; /* unique, and fit to be shown: no password, no directories */
    bool is_archive;
    struct pcp_options options; /* of this source alone */
};

struct sources {
    ARRAY(struct source) all;
    struct pcp_options logs;        /* all archives as they were given, for queries on all hosts */
    struct names *host_directories; /* found in those, at the start */
    struct source_search search;    /* the only directories that source code is read from */
};

/* A source for each -h, each -a and each host's directory in an -a, or else the local host. `more`
 * ends with NULL, and has what a wildcard after -a left: its files join the source of their
 * directory. Borrows all strings. Fails for an archive or a token's file that cannot be read; hosts
 * are not asked. */
struct error *sources_init(struct sources *sources, const struct pcp_options *given,
                           char *const *more);
void sources_release(struct sources *sources);
DEFINE_AUTO_VALUE(sources_release, struct sources)

/* NULL if there is none of that name. */
const struct source *sources_find(const struct sources *sources, const char *name);
