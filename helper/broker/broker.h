/* The privileged half of a collector. It opens the events and files that a job needs and passes on
 * samples and descriptors; it parses only what the kernel wrote. */
#pragma once

#include "broker/drainer.h"
#include "channel/call.h"
#include "debuginfod/fetcher.h"

struct broker {
    const struct collector_arguments *arguments;
    struct request *request;
    cpu_list cpus;
    struct scope scope;
    struct event_plan plan;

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
    bool worker_ready;
};

/* Runs a job from start to end, and writes its messages. Returns the exit status. */
int broker_collect(const struct collector_arguments *arguments);

/* attach.c */

/* Attaches sampling events to what is in the scope and has none yet. */
struct error *broker_attach(struct broker *broker);

/* Starts the holders, with the events that they need. */
void broker_hold(struct broker *broker);

/* service.c: answers one call. False if the worker has gone or broken the protocol. */
bool broker_serve(struct broker *broker);

/* sampling.c: samples until the job's end, and tells the worker of that. */
struct error *broker_sample(struct broker *broker);

/* plan.c: writes what the job would open. */
struct error *broker_write_plan(const struct broker *broker);
