/* Telling time off the CPUs from time on them, in a profile that has both. */
#pragma once

#include "model/profile.h"

/* For each name, whether most of the time under it was spent waiting. The caller frees it. */
bool *waiting_names(const struct profile *profile);
