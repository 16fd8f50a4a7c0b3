#pragma once

#include "model/profile.h"

/* Gives frames that have an origin their names: `new_names` maps name_id to name_id. Stacks that
 * become equal merge, those origins are dropped, and fewer samples count as unnamed. */
void rename_origins(struct profile *profile, const struct map *new_names);
