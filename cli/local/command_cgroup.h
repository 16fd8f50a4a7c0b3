/* A cgroup for a command that would otherwise run in the top one.
 *
 * Only each CPU's clock samples brief processes, and only a cgroup can keep that clock from
 * sampling the whole machine. None is made where it would change the command's share of any
 * resource. */
#pragma once

#include "base/cleanup.h"

#include <sys/types.h>

/* For a child of this process. Returns the cgroup's directory, or NULL if it makes none. */
char *command_cgroup_enter(pid_t pid);

/* Moves back whatever still runs there, removes it, and frees `directory`. */
void command_cgroup_leave(char *directory);
DEFINE_AUTO(command_cgroup_leave, char *)
