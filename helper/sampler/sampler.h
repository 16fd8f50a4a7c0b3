/* The privileged half of a collector. It opens the events and files that a job needs and passes on
 * samples and descriptors; it parses only what the kernel wrote. */
#pragma once

#include "sampler/budget.h"
#include "sampler/drainer.h"
#include "ipc/call.h"
#include "debuginfod/fetcher.h"

struct broker {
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
    struct board *board;

    struct events *events;
    struct tracker *tracker;
    struct drainer drainer;
    struct budget budget;
    struct {
        uint64_t check_ns, cgroup_inode;
    } renewal;
    bool worker_ready;
    bool detached; /* the plan's events are closed for now */
};

/* Runs a job from start to end, and writes its messages. Returns the exit status. */
int broker_collect(const struct collector_arguments *arguments);

/* attach.c */

/* Attaches sampling events to what is in the scope and has none yet. */
struct error *broker_attach(struct broker *broker);

/* Likewise but for events for each CPU: looks for processes that are not known yet. */
struct error *broker_find_processes(struct broker *broker);

/* Replaces all events by those that the plan has now, with no gap and no record counted twice. Call
 * it between drains. */
struct error *broker_reattach(struct broker *broker);

/* Closes all events, and handles their last records. broker_reattach() brings them back. */
void broker_detach(struct broker *broker);

/* Changes the CPU clock's period for every thread, in a job that has started. Each sample weighs
 * its own period. After a failure the job goes on, with some threads at the old period. */
struct error *broker_set_period(struct broker *broker, uint64_t period_ns);

/* Starts the holders, with the events that they need. */
void broker_hold(struct broker *broker);

/* service.c: answers one call. False if the worker has gone or broken the protocol. */
bool broker_serve(struct broker *broker);

/* sampling.c: samples until the job's end, and tells the worker of that. */
struct error *broker_sample(struct broker *broker);

/* plan.c: writes what the job would open. */
struct error *broker_write_plan(const struct broker *broker);

/* renewal.c: whether a job that will be started again should end now. If so, it has noted why. */
bool broker_wants_renewal(struct broker *broker, uint64_t now_ns);
