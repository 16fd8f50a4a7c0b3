/* A set of PCP archives, read for the agent's event records.
 *
 * Each is opened alone: libpcp's own sets refuse archives that overlap in time, as an archive and
 * its extract do, while here a record that comes twice does no harm. */
#pragma once

#include "archive/archive.h"
#include "history/window.h"
#include "pcp/pcp_options.h"

struct archives {
    ARRAY(struct archive) all; /* oldest first; never empty once open */
    ARRAY(char *) problems;    /* a sentence for each archive that could not be read to its end */
    const char *denial;        /* the problem that the private archives may not be read, or NULL */
    bool may_recall;           /* set before opening, for archive/known_archives.h */
};

/* Takes base names, any file of an archive, directories, and lists of these with commas between.
 * With archives of this host's own pmloggers come the agent's private ones of the same time.
 * A set in which no archive has the event metrics is an error. Puts the source's zone to use. */
struct error *archives_open(const struct pcp_options *source, struct archives *archives);

/* The last step of archives_open(), for a set that was put together from others. */
struct error *archives_arrange(struct archives *archives, const struct pcp_options *source);

/* For when nothing was found in them: the problem that is the likely cause, if there is one. */
struct error *archives_check_problems(const struct archives *archives);

/* The error that archives_open() gives if none has the event metrics. */
struct error *archives_check_records(const struct archives *archives, const char *first_name);

void archives_release(struct archives *archives);
DEFINE_AUTO_VALUE(archives_release, struct archives)

/* From the first fetch to the last. */
struct window archives_span(struct archives *archives);

/* window_parse() for that span. */
struct error *archives_parse_window(struct archives *archives, const char *start, const char *end,
                                    struct window *window);

/* Visits at least the records that a profile of that time needs, in the order in which they were
 * logged: its stacks, and what describes their jobs. It seeks, so the time that it takes does not
 * follow the archives' size. An archive that is damaged gives what comes before the damage, and a
 * line in `problems`. */
struct error *archives_read(struct archives *archives, struct window window,
                            struct event_visitor visitor);
