/* What a job's perf events are to count and record. */
#pragma once

#include "request/request.h"

#include <linux/perf_event.h>

enum {
    PLAN_MAX_SOURCES = 16
};

/* One event, of which there is a copy for each CPU, or for each thread and CPU. */
struct event_source {
    const char *name; /* for people: "the software CPU clock" */
    uint32_t type;
    uint64_t config;
    const char *filter; /* for PERF_EVENT_IOC_SET_FILTER, or NULL */
    uint64_t period;    /* events to a sample, unless `hz` is set */
    unsigned hz;        /* the kernel varies the period, to give each thread or CPU this rate */
    unsigned limit; /* unless 0, each copy stops after so many samples; it cannot be inherited */
    bool stack;     /* the registers, the kernel's frames and the user stack */
    bool registers, raw;
    bool address;       /* that a page fault was on */
    bool reports_exits; /* a thread that has inherited it writes its count as it exits */
    bool switches;      /* records of each switch in and out */
    bool both_modes;    /* stacks= chooses its frames, and not its samples */
};

struct event_plan {
    /* The first also reports forks, execs, exits and mappings. */
    struct event_source sources[PLAN_MAX_SOURCES];
    size_t source_count;
    size_t later_sources; /* that the kind may add once the job runs */
    /* The shortest time between one CPU's samples with stacks that the rings are to bear. It is the
     * period of the CPU clock, in a job that has no other source. */
    uint64_t period_ns;
    bool bursty; /* samples may come much faster than that, so they must wake the drainer */
    bool samples_holders; /* waking and sleeping cause samples, as with switches and system calls */
    enum request_stacks stacks;
    bool kernel_frames;
    bool inherit;   /* by new threads and children */
    bool from_exec; /* count from the next exec */
};

static inline void plan_add(struct event_plan *plan, struct event_source source)
{
    plan->sources[plan->source_count++] = source;
}

static inline bool source_is_software(const struct event_source *source, uint64_t config)
{
    return source->type == PERF_TYPE_SOFTWARE && source->config == config;
}

static inline bool source_is_clock(const struct event_source *source)
{
    return source_is_software(source, PERF_COUNT_SW_CPU_CLOCK) ||
           source_is_software(source, PERF_COUNT_SW_TASK_CLOCK);
}

static inline struct event_source source_cpu_clock(uint64_t period_ns)
{
    return (struct event_source){ "the software CPU clock", PERF_TYPE_SOFTWARE,
                                  PERF_COUNT_SW_CPU_CLOCK, .period = period_ns, .stack = true };
}

static inline struct event_source source_switches(void)
{
    return (struct event_source){
        "context-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES,
        .period = 1,        .stack = true,      .switches = true,
        .both_modes = true
    };
}

/* Takes no samples. */
static inline struct event_source source_silent(void)
{
    return (struct event_source){ "forks and mappings", PERF_TYPE_SOFTWARE,
                                  .config = PERF_COUNT_SW_DUMMY };
}
