#pragma once

#include "model/profile.h"

/* If much of the profile is in unnamed functions: a sentence that names their files, and the
 * command that finds their symbols. Else NULL. The caller frees it. */
char *unnamed_advice(const struct profile *profile);
