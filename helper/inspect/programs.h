#pragma once

#include "collector/arguments.h"

/* For a request with any target and dryrun=yes: writes a PLAN with the pid of one process for each
 * of the target's programs, and then FINISHED. */
struct error *programs_list(const struct collector_arguments *arguments);
