/* A request's target, worked out: which processes belong to it, and how events attach to them. */
#pragma once

#include "collector/arguments.h"
#include "os/deny.h"
#include "request/request.h"
#include "targets/pods.h"

/* A process that a named one started, directly or not, before the job began. */
struct descendant {
    pid_t pid, parent;
    uint64_t start_ticks;
    char comm[COMM_BYTES];
    bool refused; /* the job may not profile it */
};

struct scope {
    struct deny_list deny;
    char *description;
    /* Processes given by number. Their later children belong too. Empty for the other targets. */
    ARRAY(struct expected_process) named;
    ARRAY(struct descendant) descendants; /* parents first; none with children=no */
    bool wants_descendants;
    pid_t only_tid;
    const char *comm;       /* if set, only processes of this name are sampled */
    struct cgroup cgroup;   /* the target lies within it; no directory means anywhere */
    struct pod_choice pods; /* where that holds other pods too, the ones that are meant */
    struct container_names *container_names;
    bool per_cpu; /* events for each CPU, rather than for each thread and CPU */
};

/* Leaves `per_cpu` to placement_choose(). */
struct error *scope_resolve(const struct request *request,
                            const struct collector_arguments *arguments, struct scope *out);
void scope_release(struct scope *scope);
DEFINE_AUTO_VALUE(scope_release, struct scope)

/* 0 if it has gone. Unlike procfs_stat(), it never waits for the process. */
pid_t scope_parent_of(pid_t pid);

bool scope_wants_name(const struct scope *scope, const char *comm);

static inline bool scope_chooses_pods(const struct scope *scope)
{
    return scope->pods.namespace || scope->pods.pod || scope->pods.container;
}

/* Appends the processes of the scope's cgroup, less those of other pods. */
void scope_members(const struct scope *scope, pid_list *pids);

/* Adds the descendants that are not listed yet, and returns how many those are. */
size_t scope_find_descendants(struct scope *scope);

/* NULL unless it is listed. */
struct descendant *scope_descendant(const struct scope *scope, pid_t pid);

/* Appends the processes that are in the scope now. Of the children of named ones, it knows only the
 * listed descendants. */
void scope_processes(const struct scope *scope, pid_list *pids);

/* Opens the /proc directory of one of those, unless its pid has passed to another process. */
struct error *scope_open_process(const struct scope *scope, pid_t pid, int *dir);

/* Appends the threads to sample of the process with that /proc directory. */
void scope_threads(const struct scope *scope, int process_dir, pid_list *tids);
