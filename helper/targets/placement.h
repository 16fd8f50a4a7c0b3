/* Whether a job's events go on each thread or on each CPU. */
#pragma once

#include "targets/scope.h"

/* Takes the cheaper way of those that the caller is allowed, unless the request names one. It sets
 * `per_cpu`, and may change `cgroup` to the one that the events are limited to. `task_limit` is
 * how many threads events can be opened for, one by one. */
struct error *placement_choose(const struct request *request,
                               const struct collector_arguments *arguments, size_t cpu_count,
                               size_t task_limit, struct scope *scope);

/* For a job with events on each thread, once those have proved too short-lived for that: changes to
 * events for each CPU if it may, and if these processes have a cgroup other than the top one. */
bool placement_move_to_cpus(const struct request *request,
                            const struct collector_arguments *arguments, const pid_list *pids,
                            struct scope *scope);
