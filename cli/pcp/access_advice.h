/* The lines that let a caller from the network in, for an error's `advice`. The caller frees them.
 * Paths are as on this machine, the best guess at the other's. */
#pragma once

#include <stdbool.h>

/* For a caller that is connected now. Asks for at least one of the two. */
char *advice_for_caller(bool pmcd_refuses, bool needs_grant);

/* For a pmlogger on another host. */
char *advice_for_pmlogger(void);
