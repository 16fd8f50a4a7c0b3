/* Targets that go by the names of pods and of the containers that run in them. */
#pragma once

#include "request/request.h"
#include "targets/cgroup.h"
#include "targets/container_names.h"

/* Each is NULL to allow any. */
struct pod_choice {
    char *namespace, *pod, *container;
};

void pod_choice_release(struct pod_choice *choice);
DEFINE_AUTO_VALUE(pod_choice_release, struct pod_choice)

enum pod_match {
    POD_MATCH,
    POD_MATCH_NOT_YET, /* it may get such a name, or start a process that does */
    POD_MISMATCH,
};

enum pod_match pod_choice_match(const struct pod_choice *choice, const char *cgroup,
                                const char *full_name);

/* Finds the cgroup for the request's pod=, namespace= and container=, and describes it in `words`.
 * If other pods can be in there too, it fills `filter`. */
struct error *pods_find(const struct request *request, struct container_names *names,
                        struct cgroup *out, struct pod_choice *filter, char **words);

/* Appends the processes below `top` that match. */
void pods_processes(const struct pod_choice *filter, struct container_names *names,
                    const struct cgroup *top, pid_list *pids);
