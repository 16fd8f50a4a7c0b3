#pragma once

#include <stddef.h>

/* For each of the host's own files, sets `advice` to how its debug files are installed, in words
 * that the caller frees. It stays NULL if the path is NULL or no package owns it. */
void packages_advise(const char *const *paths, size_t count, char **advice);
