/* For root, which gives directories to users who may be able to change the way to them. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <sys/types.h>

/* Opens a directory for reading. If it is missing, makes it with `mode` and its parents with 0755.
 * A symbolic link on the way must be root's or this process's own. */
struct error *ownership_open_directory(const char *path, mode_t mode, int *dir, bool *is_new);
