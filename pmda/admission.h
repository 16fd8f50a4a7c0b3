/* Decides whether a caller may have a request run. */
#pragma once

#include "agent.h"

/* Fills `order`, which is to be released after a failure too. A token in the request stays with the
 * caller's connection. */
struct error *admission_check(const struct agent *agent, struct caller *caller, const char *text,
                              struct order *order);

/* The refusal for a caller that may do nothing. */
__attribute__((returns_nonnull)) struct error *
admission_refuse_anonymous(const struct caller *caller);
