/* One task on many hosts at the same time.
 *
 * Each host gets a child process. libpcp blocks, and holds locks meanwhile that all threads share,
 * so only a process keeps one host's silence, or a crash on its archive, from the others. */
#pragma once

#include "fleet/member.h"
#include "history/catalog.h"

enum {
    FLEET_DEFAULT_PATIENCE_SECONDS = 3
};

struct fleet {
    ARRAY(struct member) members;
};

void fleet_release(struct fleet *fleet);
DEFINE_AUTO_VALUE(fleet_release, struct fleet)

/* Takes `name`. */
struct member *fleet_add(struct fleet *fleet, char *name, const void *subject);

/* Tells that the host has answered, and will next be asked in `pause_ms`. Until then, and after
 * that, it is its silence that is timed. */
void visit_saw_job(struct visit *visit, const struct listed_job *job, double planned_seconds,
                   int pause_ms);

/* Tells that what remains may take long: a transfer, or work of our own. */
void visit_needs_time(struct visit *visit);

struct fleet_task {
    struct error *(*run)(const void *context, struct visit *visit);
    const void *context;
    size_t at_once; /* 0 for all */
    /* Once every host that is left has been silent or queued for this long, they are given up. */
    double patience_seconds;
    bool can_finish_early; /* else a signal ends the command */
};

/* Fills in each member that has no error yet. Only what stops the whole fleet is an error. */
struct error *fleet_run(struct fleet *fleet, const struct fleet_task *fleet_task);
