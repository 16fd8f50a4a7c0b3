/* Lets a job wait for debuginfod without its worker waiting. A name is final once written, so while
 * a module's debug file is on its way its frames get placeholders, and the tally holds its stacks
 * back. Every function accepts NULL, for a job without a server. */
#pragma once

#include "debuginfod/downloads.h"
#include "worker/naming.h"

struct pending_symbols;

/* NULL if `downloads` is. Otherwise `naming` gives placeholders from now on. */
struct pending_symbols *pending_symbols_new(struct downloads *downloads, struct naming *naming);

/* If nothing is awaited any more, names the sites that have placeholders. Returns whether every
 * placeholder can be replaced. */
bool pending_symbols_settle(struct pending_symbols *pending);

/* Once that is so. */
void pending_symbols_replace(const struct pending_symbols *pending, frame_list *frames);

/* Blocks until all that is awaited has come or been given up. */
void pending_symbols_await(struct pending_symbols *pending);

void pending_symbols_give_up(struct pending_symbols *pending);
