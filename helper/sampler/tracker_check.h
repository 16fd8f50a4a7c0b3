/* Reads who a process is from /proc, and drops it if the job may not profile it. */
#pragma once

#include "sampler/tracker.h"

#define DENIED_NOTE "Processes on the agent's deny list are left out."

/* Reads what can change at an exec, from the /proc directory `dir`. If that is -1, the process
 * keeps what it inherited. */
void tracker_examine(struct tracker *tracker, struct tracked_process *process, int dir,
                     const struct process_facts *facts);
void tracker_examine_by_pid(struct tracker *tracker, struct tracked_process *process);

/* Whether the process was off the deny list at `time_ns` or later. No record tells when a process
 * changes its user or cgroup, so it is checked after its samples were taken, once for each batch.
 */
bool tracker_is_cleared(struct tracker *tracker, struct tracked_process *process, uint64_t time_ns);

/* Reads the process's cgroup again if the last reading was a while before `time_ns`, and returns
 * whether that or its container's name has changed. It may drop the process. */
bool tracker_has_moved(struct tracker *tracker, struct tracked_process *process, uint64_t time_ns);
