/* Which of the recorded samples are wanted. */
#pragma once

#include "history/catalog.h"
#include "history/window.h"

#include "collector/message.h"
#include "request/request.h"

struct selection {
    const struct request *keys; /* pid, tid, comm, cgroup, kind and name, as far as given */
    const char *job;            /* NULL for any */
    struct window window;
};

/* Of everything. */
struct selection selection_of(const struct request *keys);

/* Refuses keys that say how to sample, which it is too late for. */
struct error *selection_check_keys(const struct request *keys);

/* Whether it picks among the processes of a job. */
bool selection_names_processes(const struct selection *selection);

/* Whether the job has the right id, name and kind. */
bool selection_matches_job(const struct selection *selection, const struct listed_job *job);

/* Whether it does, and ran within the window. */
bool selection_wants_job(const struct selection *selection, const struct listed_job *job);

/* Fills in the wanted part of a record of event.samples, or returns false if there is none. */
bool selection_take(const struct selection *selection, const struct event *event,
                    struct stack_message *stack);

/* Reduces a stack to its wanted part likewise. Its frames are needed only for comm=. */
bool selection_cut(const struct selection *selection, uint64_t time_ns,
                   struct stack_message *stack);
