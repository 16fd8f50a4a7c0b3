/* A job's perf events, and the rings that they write to. */
#pragma once

#include "base/map.h"
#include "perf/attributes.h"
#include "perf/ring.h"

#include <pthread.h>

enum event_role {
    EVENT_SAMPLES,  /* one for each source of the plan */
    EVENT_SWITCHES, /* tell whether a held thread stayed off the CPUs */
};

/* How to read the samples of one event. */
struct event_facts {
    uint64_t sample_type;
    uint64_t period; /* of samples that do not give theirs */
    size_t source;  /* an index into the plan as it was then; PLAN_MAX_SOURCES for EVENT_SWITCHES */
    bool at_switch; /* its samples are taken as a thread leaves its CPU */
    bool is_listed; /* by events_open_list(), and so of no source */
};

struct event {
    int fd;
    uint64_t id;
    enum event_role role;
    bool counts; /* it is of the first source */
    bool is_tracepoint;
};

typedef ARRAY(struct event) event_list;

struct events {
    const struct event_plan *plan;
    struct allowances allowed;
    /* False if the kernel lets us sample only user mode although the plan wants more. */
    bool kernel_allowed;
    bool held; /* events that are opened now wake a holder at each sample */
    struct ring *rings;
    int *cpu_numbers; /* of the rings */
    size_t ring_count;
    ARRAY(struct event) open;
    size_t last_attach;              /* where those of the latest attach begin */
    uint64_t retired_id, retired_ns; /* the events up to this id gave way to later ones then */
    struct event_totals {
        uint64_t counted, lost;
        uint64_t counters; /* the events that `counted` is the sum of */
    } of_closed;

    pthread_rwlock_t lock; /* of `facts`, which holders read */
    struct map facts;      /* by id */
    ARRAY(uint64_t) closed_ids;
};

/* The ring size that suits a plan, before any limit on locked memory. */
size_t events_ring_bytes(uint64_t period_ns, size_t cpu_count);

/* Raises the limit on open files as far as allowed, and says how many threads can then have
 * events of their own. */
size_t events_task_limit(size_t cpu_count);

/* Maps the rings: smaller than events_ring_bytes() if locked memory is short. The plan is borrowed,
 * and a change to it holds for events that are attached afterwards. */
struct error *events_new(const struct event_plan *plan, const cpu_list *cpus, struct events **out);
void events_free(struct events *events);
DEFINE_AUTO(events_free, struct events *)

/* On every CPU, or on none. A thread that has gone is ERROR_NOT_FOUND. */
struct error *events_attach_thread(struct events *events, enum event_role role, pid_t tid);

/* Takes back the last events_attach_thread(). */
void events_undo_attach(struct events *events);

/* For everything that runs in the cgroup at that directory, or on the machine if it is NULL. */
struct error *events_attach_cpus(struct events *events, enum event_role role, const char *cgroup);

/* Appends events on every CPU, for all that runs on the machine, which are off. They are a kind's
 * own, and stay whatever becomes of the plan's. */
struct error *events_open_list(struct events *events, const struct event_source *source,
                               event_list *list);
void events_switch_list(const event_list *list, bool on);
void events_close_list(struct events *events, event_list *list);

/* Closes the events whose threads have exited and left no heirs. */
void events_close_finished(struct events *events);

/* Closes the first `count` events that are open. The rest take over from this moment. */
void events_retire(struct events *events, size_t count);

/* False for a record that an event wrote before it took over, or after it gave way. */
static inline bool events_stand_by(const struct events *events, const struct ring_record *record)
{
    return (record->by.event_id <= events->retired_id) == (record->by.time_ns < events->retired_ns);
}

/* Call it when the rings hold no more records of the events that have been closed. */
void events_forget_closed(struct events *events);

/* NULL for an event that has been forgotten. Only for the thread that attaches. */
static inline const struct event_facts *events_facts(const struct events *events, uint64_t id)
{
    return map_pointer(&events->facts, id);
}

/* Likewise for any thread. It never waits, and so fails while events are being attached. */
bool events_try_facts(struct events *events, uint64_t id, struct event_facts *out);

void events_disable(struct events *events);

/* What the first source has counted, and the records that no source could write (0 before
 * Linux 6.0). */
struct event_totals events_totals(const struct events *events);
