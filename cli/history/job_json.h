/* A job as `jobs --json` and the dashboard's routes give it. */
#pragma once

#include "history/catalog.h"

#include "base/buffer.h"

/* Appends one object. */
void job_json(struct buffer *out, const struct listed_job *job);
