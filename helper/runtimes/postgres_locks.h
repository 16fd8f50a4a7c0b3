/* PostgreSQL's own locks, by the wait event that each of its processes publishes. They are named as
 * pg_stat_activity names them. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime postgres_locks_runtime;
