/* Storing a job with from=, whose blocks were recorded by another. */
#pragma once

#include "jobs/job_spec.h"
#include "jobs/publisher_process.h"

/* Gives a publisher all of it, and fills in the summary's target and times. */
void recent_publish(const struct job_spec *spec, struct summary *job,
                    struct publisher_process *publisher);
