/* A job's probes on instructions of files, as tracepoints that perf events can be opened on.
 *
 * The kernel's uprobe PMU would need no tracefs, but an event of it that is inherited makes its
 * target's fork() fail, and each thread and CPU adds to the cost of every hit.
 * The monitor defines them, and removes them when the job has ended. */
#pragma once

#include "base/error.h"
#include "perf/ring.h"

struct uprobes {
    char subsystem[64];
};

struct error *uprobes_begin(struct uprobes *uprobes);

/* Adds a place to the tracepoint of that name, which must have no events yet. */
struct error *uprobes_add(const char *name, int file, uint64_t offset, unsigned flags);

struct uprobe_event {
    uint64_t id;
    unsigned sp_at, caller_at, flags_at;
};

struct error *uprobes_event(const struct uprobes *uprobes, const char *name,
                            struct uprobe_event *out);

/* The kernel takes tens of milliseconds to give a tracepoint up, in which a job's other probes
 * would still be set. An event of our own, never enabled, spares each burst that. Returns it, or
 * -1. */
int uprobe_keep_registered(const struct uprobe_event *event);

/* As a function is entered, and again as it returns, `sp` and `caller` are the same. */
struct uprobe_hit {
    uint64_t sp;
    uint32_t caller; /* the low half of the return address, which pointer authentication spares */
    unsigned flags;  /* as given to uprobes_add() */
};

struct uprobe_hit uprobe_hit_of(const struct uprobe_event *event, const struct ring_sample *sample);
