/* Which of the recorded samples are wanted. */
#pragma once

#include "history/catalog.h"
#include "history/window.h"

#include "request/request.h"

struct selection {
    const struct request *keys; /* kind, name, title and colors, as far as given */
    const char *job;            /* NULL for any */
    struct window window;
    const struct conditions *where; /* may be NULL */
    struct detail detail;           /* that is wanted of the samples */
    bool needs_only_names;          /* of the shown stacks, and no frames */
};

/* Of everything, with the detail that the filter needs. That may be NULL. */
struct selection selection_of(const struct request *keys, const struct filter *filter);

/* Takes a KEY=VALUE about what has been recorded: a label, frames= or lines= into the view, and any
 * other into `keys`. Keys that say how to sample are refused, as it is too late for them. */
struct error *selection_add_word(struct request *keys, struct view *view, const char *word);

/* Moves the filter's conditions to `where`, so that they choose jobs too, and are met while
 * reading.
 */
void selection_take_conditions(struct selection *selection, struct filter *filter,
                               struct conditions *where);

/* Whether it picks among the processes of a job. */
bool selection_names_processes(const struct selection *selection);

/* Whether the job has the right id, name and kind. */
bool selection_matches_job(const struct selection *selection, const struct listed_job *job);

/* Whether it does, and ran within the window. */
bool selection_wants_job(const struct selection *selection, const struct listed_job *job);

/* The block of an event that catalog_add_event() has just taken, or NULL if it is plain text. */
const struct block_head *selection_head(const struct listed_job *job, const struct event *event);

/* Gives the wanted stacks of such an event, whatever their form, and none for another event. It
 * fails for a damaged block. Release `block` then too. */
struct error *selection_read(const struct selection *selection, const struct listed_job *job,
                             const struct event *event, struct block *block);
