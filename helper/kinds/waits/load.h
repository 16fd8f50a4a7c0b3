/* Whether every switch of a target can be followed within overhead= and the CPU budget. */
#pragma once

#include "kinds/waits/waits.h"

/* How many switches a second can be, among so many threads. 0 if the threads alone are too many. */
uint64_t load_allowed_switches(const struct waits *waits, size_t threads);

/* The same, if they are all preemptions. */
uint64_t load_allowed_preemptions(const struct waits *waits, size_t threads);

/* Before a job starts. It takes a moment if there are many threads, and otherwise only counts them.
 */
struct waits_load load_measure(const struct scope *scope);
