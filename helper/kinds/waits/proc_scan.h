/* Learns from /proc what events would tell, or cannot: which threads there are, and whether a
 * process is still what it was. */
#pragma once

#include "sampler/sampler.h"

/* Set the first two, and leave the rest zero. */
struct proc_scan {
    struct sampler *sampler;
    pid_t own_pid;
    struct map residents; /* by pid */
    struct map strangers; /* pids that the last search found to be no such children */
    struct map members;   /* whether it found each pid in the cgroup */
    struct map adopted;   /* the new children that it found, until their threads are listed */
};

void proc_scan_release(struct proc_scan *proc_scan);

/* Call it as the events are closed: they have told of every child so far. */
void proc_scan_lose_events(struct proc_scan *proc_scan);

/* Takes in the processes that no event has told of. */
void proc_scan_search(struct proc_scan *proc_scan);

/* Whether the job is to account for this thread's time. */
bool proc_scan_wants(const struct proc_scan *proc_scan, pid_t pid, pid_t tid);

/* Whether the process has been moved out of the target's cgroup, as of the last search. */
bool proc_scan_has_left(const struct proc_scan *proc_scan, pid_t pid);

/* Appends the process's threads that the job wants. If there are any, it returns the process's age.
 */
uint64_t proc_scan_threads(const struct proc_scan *proc_scan, pid_t pid, pid_list *tids);

/* The process's present memory, opened with the rights of the job's owner; -1 if it cannot be. The
 * descriptor is borrowed. Without events, this also notices an exec. */
int proc_scan_memory(struct proc_scan *proc_scan, pid_t pid);

/* For a time without events: has the worker told of the process again if its mappings changed. */
void proc_scan_review(struct proc_scan *proc_scan, pid_t pid);

/* Once events are back: the same for every process, whatever has become of it. */
void proc_scan_review_all(struct proc_scan *proc_scan);

/* For a time without events: tells the tracker of an exit. */
void proc_scan_bury(struct proc_scan *proc_scan, pid_t pid, pid_t tid);

/* Forgets the processes that the tracker has forgotten. */
void proc_scan_sweep(struct proc_scan *proc_scan);
