/* Decides whether a caller may have a request run. */
#pragma once

#include "pcp/agent.h"

/* Fills `spec`, which is to be released after a failure too. A token in the request stays with the
 * caller's connection. */
struct error *admission_check(const struct agent *agent, struct caller *caller, const char *text,
                              struct job_spec *spec);

/* Refuses a caller that may see no job at all. */
struct error *admission_check_reader(const struct caller *caller);
