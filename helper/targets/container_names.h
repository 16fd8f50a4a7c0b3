/* The names of the containers and pods that a job meets. What was once found is kept, so they
 * outlast the pod. */
#pragma once

#include "base/cleanup.h"

#include <stdbool.h>
#include <sys/types.h>

struct container_names;

struct container_names *container_names_new(void);
void container_names_free(struct container_names *names);
DEFINE_AUTO(container_names_free, struct container_names *)

struct container_name {
    const char *full; /* see os/container.h; it lasts until container_names_free() */
    bool is_pending;  /* a later call may know more */
    bool lacks_pod;   /* it is in a pod whose name is not known */
};

/* `member` is a process in that cgroup. Looks for what is missing, ever less often. */
struct container_name container_names_find(struct container_names *names, const char *cgroup,
                                           pid_t member);
