/* For `doctor -p`: which language runtimes a process has, and what a profile will show of them. */
#pragma once

#include "runtimes/runtime.h"

/* Attaches to each runtime that `target`'s image holds, as a job would, and writes a PLAN line on
 * it. `memory` is the process's /proc/PID/mem, or -1. Returns how many there were. */
size_t languages_report(struct runtime_target target, int memory);
