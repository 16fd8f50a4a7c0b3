/* How to install the debug files of this host's own programs. It asks the package manager, so that
 * the advice works as typed and upgrades nothing. */
#pragma once

#include <stddef.h>

/* Sets each `advice` to lines that the caller frees. It stays NULL if no package is known to help.
 */
void debug_packages_advise(const char *const *paths, size_t count, char **advice);
