/* The second part of `doctor`: what a target's programs, or some files, have and lack. */
#pragma once

#include "request/request.h"

/* `request` may have no key. The paths are absolute. */
struct error *check_targets(struct request *request, char *const *paths, size_t path_count);
