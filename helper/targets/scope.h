/* A request's target, worked out: which processes belong to it, and how events attach to them. */
#pragma once

#include "collector/arguments.h"
#include "os/deny.h"
#include "request/request.h"
#include "targets/cgroup.h"

struct scope {
    struct deny_list deny;
    char *description;
    /* Processes given by number. Their later children belong too. Empty for the other targets. */
    ARRAY(struct expected_process) named;
    pid_t only_tid;
    const char *comm;     /* if set, only processes of this name are sampled */
    struct cgroup cgroup; /* the target lies within it; no directory means anywhere */
    bool per_cpu;         /* events for each CPU, rather than for each thread and CPU */
};

/* Leaves `per_cpu` to placement_choose(). */
struct error *scope_resolve(const struct request *request,
                            const struct collector_arguments *arguments, struct scope *out);
void scope_release(struct scope *scope);
DEFINE_AUTO_VALUE(scope_release, struct scope)

bool scope_wants_name(const struct scope *scope, const char *comm);

/* Appends the processes that are in the scope now, not counting children of named ones. */
void scope_processes(const struct scope *scope, pid_list *pids);

/* Opens the /proc directory of one of those, unless its pid has passed to another process. */
struct error *scope_open_process(const struct scope *scope, pid_t pid, int *dir);

/* Appends the threads to sample of the process with that /proc directory. */
void scope_threads(const struct scope *scope, int process_dir, pid_list *tids);
