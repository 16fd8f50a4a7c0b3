/* Finding cgroups, systemd units and containers from the cgroup file systems alone. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "os/container.h"

#include <stdbool.h>
#include <sys/types.h>

typedef ARRAY(pid_t) pid_list;

struct cgroup {
    char *directory;
    char *path;       /* as /proc/PID/cgroup shows it */
    int hierarchy;    /* in which it lies */
    bool is_top;      /* of what is mounted here, which may be the whole machine */
    bool limits_perf; /* perf events can be limited to it */
};

void cgroup_release(struct cgroup *cgroup);
DEFINE_AUTO_VALUE(cgroup_release, struct cgroup)

/* `path` is as in /proc/PID/cgroup, or a directory of a cgroup file system. */
struct error *cgroup_by_path(const char *path, struct cgroup *out);

/* A name without a suffix means a service. */
struct error *cgroup_by_unit(const char *unit, struct cgroup *out);

/* `id` is a container's name or id, or the start of only one id if that is too long to pass for a
 * name. */
struct error *cgroup_by_container(const char *id, struct cgroup *out);

/* The deepest cgroup that holds all these processes and can limit perf events. */
struct error *cgroup_around(const pid_list *pids, struct cgroup *out);

/* Appends the processes of the cgroup and of those below it. */
void cgroup_processes(const struct cgroup *cgroup, pid_list *pids);

/* Gets a cgroup that is in a container or a pod, and its processes, of which there is at least one.
 * Returns whether it is one of those that are sought. */
typedef bool cgroup_visitor(void *context, const char *path, const pid_list *members);

/* Visits those in and below `top`. Returns whether any was sought. */
bool cgroup_each_container(const struct cgroup *top, cgroup_visitor *visit, void *context);

/* Likewise for each hierarchy, up to the first that has one. */
struct error *cgroup_search_containers(cgroup_visitor *visit, void *context);

/* Cuts `path` short until `other` lies within it. The top one becomes "". */
void cgroup_path_widen(char *path, const char *other);

/* Whether a process or thread, given by its /proc directory, has left the cgroup and lives on. */
bool cgroup_was_left(const struct cgroup *cgroup, int process_dir);

/* The path that best says where a process runs, from its /proc directory; NULL if it has gone.
 * The caller frees it. */
char *cgroup_path_of_process(int process_dir);
