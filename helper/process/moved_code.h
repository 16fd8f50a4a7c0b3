/* Code that a program has copied out of its file into anonymous memory at the same address, as
 * loaders of huge pages do. Where the bytes prove to be the file's, the file is mapped again,
 * and these calls return true. */
#pragma once

#include "process/mappings.h"

#include <sys/types.h>

/* Adds a mapping, and notes which file it may be a copy of. An empty one is not code: it tells
 * where a file begins one of its other segments. */
bool moved_code_add_mapping(struct mappings *all, pid_t pid, struct mapping added);

/* Settles the mapping that holds `pc`, now that it has run. Pointers to mappings become stale. */
bool moved_code_settle(struct mappings *all, pid_t pid, uint64_t pc);
