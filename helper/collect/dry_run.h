#pragma once

#include "sampler/sampler.h"

/* Writes what the job would open. */
struct error *dry_run_write(const struct sampler *sampler);
