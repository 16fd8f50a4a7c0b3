/* Which of a process's memory is resident, and how much, from its files in /proc. */
#pragma once

#include "memory/heap_account.h"
#include "os/procfs.h"

struct resident_size {
    uint64_t anonymous; /* with what is swapped out */
    uint64_t mapped;    /* of files and shared memory */
    char comm[COMM_BYTES];
};

/* Set the descriptors, which it owns, and leave the rest zero. */
struct residency {
    int pagemap, status;
    struct map at_start; /* by the number of a run of 64 pages: a bit for each that was held */
};

/* False if the process has ended. */
bool residency_size(const struct residency *residency, struct resident_size *out);

/* Notes the pages that are held now. A later fault on one of them, as after a fork or for NUMA
 * balancing, is no growth. `maps` is /proc/PID/maps, and is closed. */
void residency_start(struct residency *residency, int maps);

/* An extent_reader, for a struct residency. */
bool residency_read_extent(void *residency, uint64_t address, struct extent *out);

/* Whether that page is anonymous, and in memory. */
bool residency_is_held(const struct residency *residency, uint64_t address);

/* False if that page is a file's, or was held at the start. */
bool residency_may_be_new(const struct residency *residency, uint64_t address);

void residency_release(struct residency *residency);
