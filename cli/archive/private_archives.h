/* The archives that the agent's own pmlogger writes. They hold only stacks, and go with the ones in
 * which the host's pmloggers keep its other metrics. */
#pragma once

#include <stdbool.h>

/* Their directory, which the caller frees. */
char *private_archives_directory(void);

/* Whether the archive of that name lies where the pmloggers of this machine keep theirs. */
bool private_archives_go_with(const char *name);
