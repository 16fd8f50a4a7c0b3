/* What the worker knows of one process, from a fork or exec to the next exec or its exit. */
#pragma once

#include "ipc/feed.h"
#include "os/container.h"
#include "process/mappings.h"
#include "symbols/jit.h"

struct attachment;

struct process {
    pid_t pid;
    char name[COMM_BYTES];     /* as of its latest sample */
    name_id cgroup, container; /* the latter is a full name */
    struct container_labels labels;
    struct mappings mappings;
    bool has_deep_stacks;   /* one was longer than its copy */
    bool has_signal_stacks; /* a handler ran on another stack than the code that it interrupted */

    struct jit_names *jit; /* NULL until generated code is met */
    bool has_perf_map;
    uint64_t jit_read_ns, perf_map_sought_ns;

    /* Its language runtimes: see attachments.h. */
    ARRAY(struct attachment *) attachments;
    uint32_t runtimes_settled; /* a bit for each that was attached, or cannot be */
    uint64_t examine_ns;       /* when to look for runtimes again */
    uint64_t first_failure_ns; /* of attaching to one */
    char *failure;             /* the note for the latest, unless it has been given */
};

/* `parent` may be NULL. */
struct process *process_new(const struct feed_process *news, const struct process *parent,
                            struct names *names);
void process_free(struct process *process);

void process_set_cgroup(struct process *process, const struct feed_process *news,
                        struct names *names);

void process_map(struct process *process, struct modules *modules, const struct feed_mapping *news);

/* The name that the process's perf map or jitdump gives that address, or NULL. */
const char *process_jit_name(struct process *process, int calls, uint64_t address,
                             uint64_t time_ns);
