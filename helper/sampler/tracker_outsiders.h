/* Processes outside the target whose stacks a job shows because they woke one of its threads. The
 * worker knows their mappings, and nothing else of them: their time is not the job's, their memory
 * is not read, and no JVM among them is asked for anything. */
#pragma once

#include "sampler/tracker.h"

/* As tracker_admit_sample(), for any process that the job's owner may profile. */
bool tracker_admit_waker(struct tracker *tracker, struct sample *sample);
