/* Telling the stacks of threads that only wait for work from those that are kept waiting. It goes
 * by the names of frames, so it serves any profile, and in doubt a stack is not idle. */
#pragma once

#include "model/profile.h"

/* Whether its stacks end in frames that say they were waiting, as those of kind=offcpu do. */
bool idle_is_marked(const struct profile *profile);

/* For each node of its tree, whether a stack that ends there is idle. The caller frees it. */
bool *idle_nodes(const struct profile *profile);
