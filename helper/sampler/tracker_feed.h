/* Tells the worker of the job's processes and their mappings, before any of their samples. */
#pragma once

#include "sampler/tracker.h"

/* Takes in a process that is already running, once events are attached to it. */
void tracker_adopt(struct tracker *tracker, pid_t pid);

/* Fills in the sample's names. False if the worker is not to see it. */
bool tracker_admit_sample(struct tracker *tracker, struct sample *sample);

/* The last part of that. It returns whether the process is told, and off the deny list. */
bool tracker_name_sample(struct tracker *tracker, struct tracked_process *process,
                         struct sample *sample);

/* A new address space: a copy of that of `parent`, or an empty one if that is 0. */
void tracker_tell_process(struct tracker *tracker, struct tracked_process *process, pid_t parent);

void tracker_tell_mapping(struct tracker *tracker, struct tracked_process *process, pid_t tid,
                          uint64_t wall_ns, struct mapped_range *range);

/* The process and all its mappings, as /proc shows them now. */
void tracker_tell_from_proc(struct tracker *tracker, struct tracked_process *process);
