/* Lets a job wait for debuginfod without its worker waiting. A name is final once written, so while
 * a module's debug file is on its way its frames get placeholders, and stacks are held back, merged
 * by the second as usual. Every function accepts NULL, for a job without a server. */
#pragma once

#include "collector/message.h"
#include "debuginfod/downloads.h"
#include "worker/pending_stacks.h"

struct deferral;

/* NULL if `downloads` is. */
struct deferral *deferral_new(struct downloads *downloads, struct naming *naming,
                              struct kept_stacks *kept);

/* Gives a site a placeholder for a name, or returns false if it can be named now. */
bool deferral_postpones(struct deferral *deferral, struct module *module, struct site *site);

/* Keeps a STACK, or returns false if it can be written now. */
bool deferral_holds(struct deferral *deferral, const struct message *message, bool counted_unnamed);

/* Blocks until all that is awaited has come or been given up. */
void deferral_await(struct deferral *deferral);

/* If nothing is awaited any more, names and writes the stacks that it holds, and completes their
 * counts in `quality`. No placeholder may be in any other stack but the kept ones. */
void deferral_release(struct deferral *deferral, struct quality *quality);
