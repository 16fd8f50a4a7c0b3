/* The first half of a collector. It gets the events and files that a job needs from the monitor,
 * and passes on samples and descriptors; it parses only what the kernel wrote. */
#pragma once

#include "debuginfod/fetcher.h"
#include "ipc/call.h"
#include "sampler/budget.h"
#include "sampler/drainer.h"
#include "sampler/tracker_feed.h"
#include "sampler/tracker_follow.h"
#include "sampler/tracker_sweep.h"

struct sampler {
    const struct collector_arguments *arguments;
    struct request *request;
    cpu_list cpus;
    struct scope scope;
    const struct kind *kind;
    void *kind_state;
    struct event_plan plan;
    uint64_t weight_per_count; /* the weight that folded text shows as 1 */

    pid_t worker;
    int calls; /* the worker's socket */
    int wake;  /* an eventfd for the holders */
    struct fetcher fetcher;
    int kernel_table; /* or -1 */
    struct queue *queue;
    struct hold_slots *hold_slots;

    struct events *events;
    struct tracker *tracker;
    struct drainer drainer;
    struct budget budget;
    struct {
        uint64_t check_ns, cgroup_inode;
    } renewal;
    struct {
        uint64_t check_ns;
        char *online;      /* the kernel's list, at the last check */
        bool has_new_cpus; /* that have no ring */
    } hotplug;
    bool worker_ready;
    bool detached; /* the plan's events are closed for now */
};

/* attach.c */

/* Whether that is one of the collector's own processes. */
bool sampler_owns(const struct sampler *sampler, pid_t pid);

/* Attaches sampling events to what is in the scope and has none yet. */
struct error *sampler_attach(struct sampler *sampler);

/* Likewise but for events for each CPU: looks for processes that are not known yet. */
struct error *sampler_find_processes(struct sampler *sampler);

/* For a target given by number: takes in the named processes and their descendants, and notes those
 * that it may not. */
struct error *sampler_attach_named(struct sampler *sampler);

/* Replaces all events by those that the plan has now, with no gap and no record counted twice. Call
 * it between drains. */
struct error *sampler_reattach(struct sampler *sampler);

/* Replaces the events of each thread by events for each CPU, if placement_move_to_cpus() agrees. */
struct error *sampler_move_to_cpus(struct sampler *sampler, const pid_list *pids);

/* Closes all events, and handles their last records. sampler_reattach() brings them back. */
void sampler_detach(struct sampler *sampler);

/* Changes the CPU clock's period for every thread, in a job that has started. Each sample weighs
 * its own period. After a failure the job goes on, with some threads at the old period. */
struct error *sampler_set_period(struct sampler *sampler, uint64_t period_ns);

/* Starts the holders, with the events that they need. */
void sampler_hold(struct sampler *sampler);

/* service.c: answers one call. False if the worker has gone or broken the protocol. */
bool sampler_serve(struct sampler *sampler);

/* sampling.c: samples until the job's end, and tells the worker of that. */
struct error *sampler_sample(struct sampler *sampler);

/* hotplug.c: puts events on CPUs that have come online. Call it between drains. */
struct error *sampler_follow_cpus(struct sampler *sampler, uint64_t now_ns);

/* renewal.c: whether a job that will be started again should end now. If so, it has noted why. */
bool sampler_wants_renewal(struct sampler *sampler, uint64_t now_ns);
