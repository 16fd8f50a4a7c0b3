/* Telling time off the CPUs from time on them, in a profile that has both. */
#pragma once

#include "model/profile.h"

/* For each name, whether most of the time under it was spent waiting. The caller frees it. */
bool *waiting_names(const struct profile *profile);

/* The function that a stack's own time belongs to: for a wait, the last one outside the kernel. */
node_id waiting_caller(const struct profile *profile, node_id leaf);
