/* For kind=alloc and kind=heap: what is known of one process's memory. It outlasts the process. */
#pragma once

#include "memory/go_records.h"
#include "memory/methods.h"
#include "memory/residency.h"
#include "worker/memory_charges.h"

struct memory_process {
    pid_t pid;
    unsigned traits;
    bool is_new;      /* its program began within the job, so all its memory counts */
    bool was_opened;  /* or that was tried */
    bool was_seen;    /* the sizes and `owners` are known */
    uint64_t exit_ns; /* when it was found to have ended, or 0 */
    struct composed owners;
    struct residency residency;
    struct resident_size at_start, latest;
    struct heap_account account;
    int memory_fd; /* or -1 */

    struct module *go_module; /* NULL unless Go's records can be read */
    uint64_t go_bias;
    struct go_records go;
};

/* What a job lends to each. */
struct memory_means {
    const struct request *request;
    int calls;
    struct remote *memory;
    struct memory_charges charges;
    bool is_last_look;
};

struct memory_process *memory_process_new(pid_t pid, bool is_new);
void memory_process_free(struct memory_process *memory);

/* Reads its sizes, pages and records, and opens them if this is the first time. */
void memory_process_look(struct memory_process *memory, struct process *process,
                         struct memory_means *means);

/* A marks_reader, for a struct memory_process. */
uint64_t memory_process_marks(void *context, uint64_t address);

/* Looks again, and takes that for the start. */
void memory_process_start(struct memory_process *memory, struct process *process,
                          struct memory_means *means);

/* For kind=alloc: charge what Go has recorded, and by how much arenas have grown, since the last
 * call. */
void memory_process_charge_go(struct memory_process *memory, struct memory_means *means);
void memory_process_charge_arenas(struct memory_process *memory, struct memory_means *means);

/* In bytes. */
struct memory_summary {
    double exact, estimated, first_touch, moved, go, headroom, unattributed;
    bool has_doubted, has_reused;
};

/* For kind=heap: charges all that it holds and the rest of its growth, and adds to the summary. */
void memory_process_charge_held(struct memory_process *memory, struct memory_means *means,
                                struct memory_summary *summary);
