/* From two profiles to what the writers need for a differential graph. */
#pragma once

#include "analysis/noise.h"
#include "base/error.h"
#include "render/options.h"

/* Gives both the same unit, or fails if they measure different things. `after` gets all notes. */
struct error *difference_prepare(struct profile *before, struct profile *after);

/* Adds the stacks that vanished to `after`. With `shares`, the earlier run is scaled to its total.
 * Noise is only judged for a difference that is to be `drawn`. */
struct render_difference difference_between(const struct profile *earlier, struct profile *after,
                                            const struct noise_run runs[2], bool shares,
                                            bool drawn);
void difference_release(struct render_difference *difference);
DEFINE_AUTO_VALUE(difference_release, struct render_difference)
