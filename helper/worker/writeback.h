/* kind=disk: tells a write of pages that were counted as they were dirtied from a direct one. */
#pragma once

#include "worker/naming.h"

bool writeback_is_in(struct naming *naming, const struct sample *sample);
