/* A cgroup for a command that would otherwise run in the top one.
 *
 * Only each CPU's clock samples brief processes, and only a cgroup can keep that clock from
 * sampling the whole machine. None is made where it would change the command's share of any
 * resource. */
#pragma once

#include "targets/cgroup.h"

/* Leaves *own as zeros if it makes none. */
void command_cgroup_enter(pid_t pid, struct cgroup *own);

/* Moves back whatever still runs there, and removes it. */
void command_cgroup_leave(struct cgroup *own);
