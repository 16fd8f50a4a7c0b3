/* For kind=latency: finds the function in the files that the target has mapped, and tells the
 * sampler where to probe it. */
#pragma once

#include "base/error.h"
#include "process/walk.h"

struct probing;

/* `function` is NAME or NAME@FILE. */
struct probing *probing_new(const char *function, int calls);

/* Looks in a module, unless it has before or the probes are set. `module` may be NULL. */
struct error *probing_search(struct probing *probing, struct module *module);

/* Has the probes set, unless they are or nothing has been found. Returns whether they now are. */
bool probing_commit(struct probing *probing);

/* Drops the frames that the function has called. Returns false if the walk has not met it. */
bool probing_cut_walk(const struct probing *probing, struct walk *walk);

/* Why nothing has been found. */
struct error *probing_failure(const struct probing *probing);

/* Writes a note on why no call was seen. */
void probing_explain_silence(const struct probing *probing);
