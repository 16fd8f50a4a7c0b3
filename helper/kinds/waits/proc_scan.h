/* Learns from /proc what events would tell, or cannot: which threads there are, and whether a
 * process is still what it was. */
#pragma once

#include "sampler/sampler.h"

/* Set the first two, and leave the rest zero. */
struct census {
    struct broker *broker;
    pid_t own_pid;
    struct map residents; /* by pid */
    struct map strangers; /* pids that the last search found to be no such children */
    struct map members;   /* whether it found each pid in the cgroup */
};

void census_release(struct census *census);

/* Call it as the events are closed: they have told of every child so far. */
void census_lose_events(struct census *census);

/* Takes in the processes that no event has told of. */
void census_search(struct census *census);

/* Whether the job is to account for this thread's time. */
bool census_wants(const struct census *census, pid_t pid, pid_t tid);

/* Whether the process has been moved out of the target's cgroup, as of the last search. */
bool census_has_left(const struct census *census, pid_t pid);

/* Appends the process's threads that the job wants. */
void census_threads(const struct census *census, pid_t pid, pid_list *tids);

/* The process's present memory, opened with the rights of the job's owner; -1 if it cannot be. The
 * descriptor is borrowed. Without events, this also notices an exec. */
int census_memory(struct census *census, pid_t pid);

/* For a time without events: has the worker told of the process again if its mappings changed. */
void census_review(struct census *census, pid_t pid);

/* Once events are back: the same for every process, whatever has become of it. */
void census_review_all(struct census *census);

/* For a time without events: tells the tracker of an exit. */
void census_bury(struct census *census, pid_t pid, pid_t tid);

/* Forgets the processes that the tracker has forgotten. */
void census_sweep(struct census *census);
