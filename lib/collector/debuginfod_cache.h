/* The directory of downloaded debug files. */
#pragma once

#include "base/error.h"

/* Makes it for `user`, who downloads, unless it exists. */
struct error *debuginfod_cache_prepare(const char *path, const char *user);
