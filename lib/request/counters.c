#include "request/counters.h"

#include "base/memory.h"
#include "base/text.h"

#include <limits.h>
#include <linux/perf_event.h>

#define HARDWARE(what)                                                                             \
    {                                                                                              \
        PERF_TYPE_HARDWARE, PERF_COUNT_HW_##what                                                   \
    }
#define SOFTWARE(what)                                                                             \
    {                                                                                              \
        PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##what                                                   \
    }

static const struct {
    const char *name;
    struct counter counter;
} plain[] = {
    { "cycles", HARDWARE(CPU_CYCLES) },
    { "cpu-cycles", HARDWARE(CPU_CYCLES) },
    { "instructions", HARDWARE(INSTRUCTIONS) },
    { "cache-references", HARDWARE(CACHE_REFERENCES) },
    { "cache-misses", HARDWARE(CACHE_MISSES) },
    { "branches", HARDWARE(BRANCH_INSTRUCTIONS) },
    { "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS) },
    { "branch-misses", HARDWARE(BRANCH_MISSES) },
    { "bus-cycles", HARDWARE(BUS_CYCLES) },
    { "stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND) },
    { "stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND) },
    { "ref-cycles", HARDWARE(REF_CPU_CYCLES) },
    { "cpu-clock", SOFTWARE(CPU_CLOCK) },
    { "task-clock", SOFTWARE(TASK_CLOCK) },
    { "page-faults", SOFTWARE(PAGE_FAULTS) },
    { "faults", SOFTWARE(PAGE_FAULTS) },
    { "minor-faults", SOFTWARE(PAGE_FAULTS_MIN) },
    { "major-faults", SOFTWARE(PAGE_FAULTS_MAJ) },
    { "context-switches", SOFTWARE(CONTEXT_SWITCHES) },
    { "cs", SOFTWARE(CONTEXT_SWITCHES) },
    { "cpu-migrations", SOFTWARE(CPU_MIGRATIONS) },
    { "migrations", SOFTWARE(CPU_MIGRATIONS) },
    { "alignment-faults", SOFTWARE(ALIGNMENT_FAULTS) },
    { "emulation-faults", SOFTWARE(EMULATION_FAULTS) },
};

/* In the order of the kernel's numbers. */
static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
                                      "iTLB",      "branch",    "node" };
static const char *const operations[][2] = {
    { "loads", "load-misses" },
    { "stores", "store-misses" },
    { "prefetches", "prefetch-misses" },
};

struct nearest {
    unsigned distance;
    char name[32];
    struct counter counter;
};

static void consider(struct nearest *nearest, const char *wanted, const char *name,
                     struct counter counter)
{
    unsigned distance = text_distance(wanted, name);
    if (distance >= nearest->distance)
        return;
    *nearest = (struct nearest){ distance, .counter = counter };
    snprintf(nearest->name, sizeof(nearest->name), "%s", name);
}

/* rNNN: a processor's own event, by its number in hex. */
static bool parse_raw(const char *name, struct counter *out)
{
    size_t digits = name[0] == 'r' ? strspn(name + 1, "0123456789abcdefABCDEF") : 0;
    if (!digits || digits > 16 || name[1 + digits])
        return false;
    *out = (struct counter){ PERF_TYPE_RAW, strtoull(name + 1, NULL, 16) };
    return true;
}

/* SUBSYSTEM:NAME. Both become parts of a path. */
static struct error *parse_tracepoint(const char *name, struct counter *out)
{
    static const char letters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
    size_t first = strspn(name, letters), second = strspn(name + first + 1, letters);
    if (!first || name[first] != ':' || !second || name[first + 1 + second])
        return error_new(
            ERROR_USAGE,
            "event=%.40s is not one tracepoint: write, say, event=block:block_rq_issue", name);
    *out = (struct counter){ PERF_TYPE_TRACEPOINT, 0 };
    return NULL;
}

struct error *counter_find(const char *name, struct counter *out)
{
    if (strchr(name, ':'))
        return parse_tracepoint(name, out);
    if (parse_raw(name, out))
        return NULL;
    struct nearest nearest = { .distance = UINT_MAX };
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        consider(&nearest, name, plain[i].name, plain[i].counter);
    for (size_t cache = 0; cache < COUNT_OF(caches); cache++) {
        for (size_t i = 0; i < 2 * COUNT_OF(operations); i++) {
            char known[sizeof(nearest.name)];
            snprintf(known, sizeof(known), "%s-%s", caches[cache], operations[i / 2][i % 2]);
            consider(&nearest, name, known,
                     (struct counter){ PERF_TYPE_HW_CACHE, cache | i / 2 << 8 | i % 2 << 16 });
        }
    }
    if (nearest.distance)
        return error_new(ERROR_USAGE,
                         "event=%.40s is not known: did you mean %s? pmflamegraph(1) lists them",
                         name, nearest.name);
    *out = nearest.counter;
    return NULL;
}
