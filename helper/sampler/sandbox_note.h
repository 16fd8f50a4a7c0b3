/* Containers whose programs the host's kernel cannot see. */
#pragma once

#include "sampler/tracked.h"

/* What to say of a process that is such a sandbox, or NULL. `dir` is its directory in /proc. */
const char *sandbox_note(const struct tracked_process *process, int dir, const char *comm);
