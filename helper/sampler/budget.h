/* Keeps a collector within its CPU and memory budget, by dividing the sampling rate by a power of
 * two. Each sample weighs its own period, so totals stay right. */
#pragma once

#include "collector/arguments.h"

struct sampler;

/* What the collector has used by some moment. */
struct budget_usage {
    uint64_t time_ns, cpu_ns, memory_bytes;
};

/* Set `limits` and `most_slowdown`; the rest starts as zeros. */
struct budget {
    struct collector_budget limits;
    unsigned most_slowdown;

    unsigned slowdown; /* 0 before the first review */
    int64_t credit_ns; /* CPU time saved up for bursts, such as reading a program's symbols */
    unsigned calm_reviews;
    struct budget_usage first, last;
    uint64_t read_memory_at_cpu_ns; /* when to read the memory in use again */
    uint64_t settled_bytes;
    int line;           /* in the shared budget, from the first review on; or -1 */
    bool yielding;      /* the sampler and the worker have a lower priority */
    int usual_niceness; /* the sampler's */
    unsigned kind_slowdown, told_slowdown; /* see sampler_report_slowdown() */
    bool outgrown; /* only a new collector would be back within the memory budget */
};

/* Updates `slowdown` and `outgrown`. Call it about once a second. */
void budget_review(struct budget *budget, struct budget_usage usage);

bool budget_is_over_memory(const struct budget *budget, uint64_t bytes);

/* The CPU time used since the last review. */
uint64_t budget_spent_ns(const struct budget *budget, struct budget_usage usage);
