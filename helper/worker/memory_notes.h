/* What a profile of kind=alloc or kind=heap says of its methods, and of what they can get wrong. */
#pragma once

#include "worker/memory_process.h"

/* Of the processes that the profile covers. */
struct memory_findings {
    unsigned traits;
    double growth; /* of resident memory, in bytes */
    bool has_probes, was_refused;
    bool has_go_records, lacks_go_records, lacks_go_collection;
    bool is_unreadable, was_full, has_ended;
};

/* Adds what the process tells. */
void memory_notes_gather(struct memory_findings *findings, const struct memory_process *memory);

/* NULL if some process has a method for kind=alloc. */
struct error *memory_notes_refusal(const struct memory_findings *findings,
                                   const struct request *request);

void memory_notes_of_alloc(const struct memory_findings *findings);
void memory_notes_total_alloc(const struct memory_findings *findings, double bytes);
void memory_notes_of_heap(const struct memory_findings *findings,
                          const struct memory_summary *summary);
