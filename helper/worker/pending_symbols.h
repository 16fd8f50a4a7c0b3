/* Lets a job wait for debuginfod without its worker waiting. A name is final once written, so while
 * a module's debug file is on its way its frames get placeholders, and stacks are held back, merged
 * by the second as usual. Every function accepts NULL, for a job without a server. */
#pragma once

#include "collector/message.h"
#include "debuginfod/downloads.h"
#include "worker/pending_stacks.h"

struct pending_symbols;

/* NULL if `downloads` is. */
struct pending_symbols *pending_symbols_new(struct downloads *downloads, struct naming *naming,
                                            struct pending_stacks *kept);

/* Gives a site a placeholder for a name, or returns false if it can be named now. */
bool pending_symbols_postpones(struct pending_symbols *pending_symbols, struct module *module,
                               struct site *site);

/* Keeps a STACK, or returns false if it can be written now. */
bool pending_symbols_holds(struct pending_symbols *pending_symbols, const struct message *message,
                           bool counted_unnamed);

/* Blocks until all that is awaited has come or been given up. */
void pending_symbols_await(struct pending_symbols *pending_symbols);

/* If nothing is awaited any more, names and writes the stacks that it holds, and completes their
 * counts in `quality`. No placeholder may be in any other stack but the kept ones. */
void pending_symbols_release(struct pending_symbols *pending_symbols, struct quality *quality);
