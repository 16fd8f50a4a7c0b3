/* kind=alloc and kind=heap: probes on allocators, and page faults with their addresses. The worker
 * says which of them each target needs, and keeps the accounts (worker/memory_job.h). */
#include "base/clock.h"
#include "base/text.h"
#include "kinds/allocations/allocator_bursts.h"
#include "kinds/allocations/allocator_probes.h"
#include "kinds/allocations/fault_pace.h"
#include "kinds/allowance.h"
#include "model/frame.h"
#include "monitor/client.h"
#include <sys/param.h>

/* Of overhead=, where both are taken. The rest is for the faults that are only counted. */
#define FAULTS_PART 0.25
#define PROBES_PART 0.4

enum {
    MOST_SOURCES = 6,
    FIRST_TIMED_GAPS = 20,
    MOST_FIRST_TIMED_BURSTS = 8, /* a thread that is held has no gap that could be timed */
    TIMED_ONE_IN = 16,           /* of the later ones */
    TIMER_SAMPLES_IN_BURST = 2,
};

struct memory_watch {
    struct sampler *sampler;
    struct allocator_probes probes;
    struct allocator_calls calls;
    struct allocator_bursts bursts;
    struct fault_pace faults;
    unsigned wishes, granted; /* enum memory_wish */
    bool has_news;            /* the worker has finished asking for something */
    uint64_t burst_count;
    uint64_t copy_ns; /* what probes have lately taken to copy a stack */
    struct latest_hit {
        pid_t tid;
        uint64_t time_ns;
        unsigned flags;
        bool has_stack;
    } * latest; /* by ring */
};

static bool has_probes(const struct memory_watch *watch)
{
    return watch->probes.tracepoints[TRACE_ALLOCATIONS].is_defined;
}

static uint64_t fault_cost_ns(const struct memory_watch *watch)
{
    uint64_t hold_ns = overhead_stack_ns(watch->sampler->events->held) - OVERHEAD_STACK_NS;
    return hold_ns + MAX(watch->copy_ns, OVERHEAD_STACK_NS);
}

static struct event_source fault_source(const struct memory_watch *watch)
{
    /* A fault in the kernel, as when read() fills a new buffer, may have one of its addresses. */
    return (struct event_source){ "page faults",
                                  PERF_TYPE_SOFTWARE,
                                  PERF_COUNT_SW_PAGE_FAULTS,
                                  .period = watch->faults.period,
                                  .stack = true,
                                  .address = true,
                                  .both_modes = monitor_facts()->may_see_kernel };
}

static void plan_stage(struct memory_watch *watch, enum allocator_stage stage)
{
    struct event_plan *plan = &watch->sampler->plan;
    plan->source_count = 0;
    plan_add(plan, watch->granted & WISH_FAULTS ? fault_source(watch) : source_silent());
    if (stage == ALLOCATOR_BURST) {
        /* It finds the threads that run through the burst and never allocate. */
        struct event_source timer =
            source_cpu_clock(watch->bursts.length_ns / TIMER_SAMPLES_IN_BURST);
        timer.stack = false;
        timer.switches = timer.both_modes = true;
        plan_add(plan, timer);
    }
    watch->burst_count += stage == ALLOCATOR_BURST;
    bool is_timed = (watch->probes.in_target[0].gaps < FIRST_TIMED_GAPS &&
                     watch->burst_count <= MOST_FIRST_TIMED_BURSTS) ||
                    watch->burst_count % TIMED_ONE_IN == 0;
    if (stage != ALLOCATOR_PAUSE)
        allocator_probes_add_sources(&watch->probes, plan, stage == ALLOCATOR_BURST && is_timed);
}

static struct error *attach(void *state, enum allocator_stage stage)
{
    struct memory_watch *watch = state;
    plan_stage(watch, stage);
    return sampler_reattach(watch->sampler);
}

/* A probe that is opened for a CPU is put into every process that maps its file. */
static struct error *check_target(const struct request *request, bool is_heap)
{
    if (request->attach == ATTACH_CPU || request->attach == ATTACH_HOST)
        return error_new(ERROR_USAGE,
                         "kind=%s does not go with attach=cpu or host, which would slow every "
                         "process that has the same allocator: leave it out",
                         request->kind->name);
    if (request_has(request, KEY_SCOPE) && !request->comm && !request->cgroup && !request->unit)
        return error_new(ERROR_USAGE,
                         "kind=%s does not go with the whole host: give pid=, comm=, cgroup=, "
                         "unit= or container=",
                         request->kind->name);
    if (request->tid && is_heap)
        return error_new(ERROR_USAGE,
                         "kind=heap does not go with tid=, as one thread may free what "
                         "another has allocated: give pid=");
    return NULL;
}

static struct error *plan_memory(struct sampler *sampler, void **state)
{
    struct request *request = sampler->request;
    bool is_heap = text_equal(request->kind->name, "heap");
    TRY(check_target(request, is_heap));
    sampler->scope.per_cpu = false;
    struct memory_watch *watch = *state = xcalloc(1, sizeof(*watch));
    watch->sampler = sampler;
    watch->latest = xcalloc(sampler->cpus.count, sizeof(*watch->latest));
    watch->calls.drainer = &sampler->drainer;
    watch->bursts =
        (struct allocator_bursts){ sampler, &watch->calls, overhead_of(request->overhead),
                                   attach,  watch,         .awaits_frees = is_heap };
    watch->faults = (struct fault_pace){ overhead_of(request->overhead), .period = 1,
                                         .since_ns = clock_monotonic_ns() };
    /* A command would be well under way before the worker could ask. */
    if (is_heap && (sampler->arguments->from_exec || request->dry_run))
        watch->wishes = watch->granted = WISH_FAULTS;
    sampler->plan.bursty = true;
    sampler->plan.period_ns = NS_PER_SECOND / ALLOWED_PER_SECOND;
    sampler->plan.stacks = request->stacks = STACKS_USER;
    plan_stage(watch, ALLOCATOR_PAUSE);
    /* The tracker makes room for as many as the first plan has. */
    while (!request->dry_run && sampler->plan.source_count < MOST_SOURCES)
        plan_add(&sampler->plan, source_silent());
    return NULL;
}

static void release(void *state)
{
    struct memory_watch *watch = state;
    struct events *events = watch->sampler->events;
    if (events)
        events_retire(events, events->open.count);
    allocator_probes_release(&watch->probes);
    allocator_bursts_release(&watch->bursts);
    allocator_calls_release(&watch->calls);
    free(watch->latest);
    free(watch);
}

static const char *describe(const void *state)
{
    const struct memory_watch *watch = state;
    return watch->sampler->request->probes
               ? "the allocator is probed too, in bursts if its calls come too fast for overhead=; "
                 "'pmflamegraph doctor' shows each process's method"
               : "when faults come too fast for overhead=, only one in so many is taken";
}

static int add_probe(void *state, uint32_t file, uint64_t detail)
{
    struct memory_watch *watch = state;
    if (file)
        return allocator_probes_want(&watch->probes, watch->sampler, file, detail);
    watch->wishes |= detail & (WISH_FAULTS | WISH_PAIRS);
    watch->has_news = watch->wishes != watch->granted || watch->probes.wanted.count;
    return 0;
}

static struct error *grant_wishes(struct memory_watch *watch)
{
    watch->has_news = false;
    watch->granted = watch->wishes;
    watch->calls.pairs = watch->granted & WISH_PAIRS;
    TRY(allocator_probes_define(&watch->probes));
    watch->bursts.clock.disturbance_ns = watch->probes.costs[0].cost_ns;
    double share = watch->sampler->request->overhead;
    if (share < 1 && watch->granted & WISH_FAULTS) {
        watch->faults.overhead.share = share * FAULTS_PART;
        watch->bursts.overhead.share = share * PROBES_PART;
    }
    plan_stage(watch, watch->bursts.stage);
    return NULL;
}

static struct error *prepare(void *state)
{
    struct memory_watch *watch = state;
    return watch->sampler->arguments->from_exec ? NULL : grant_wishes(watch);
}

static bool take_hit(struct memory_watch *watch, const struct taken *taken, struct moment at)
{
    bool has_stack = taken->event->sample_type & PERF_SAMPLE_STACK_USER;
    /* All the tracepoints have the same fields. */
    struct uprobe_hit hit =
        uprobe_hit_of(&watch->probes.tracepoints[TRACE_ALLOCATIONS].event, taken->data);
    struct allocator_bursts *bursts = &watch->bursts;
    struct latest_hit before = watch->latest[taken->ring];
    watch->latest[taken->ring] = (struct latest_hit){ at.tid, at.time_ns, hit.flags, has_stack };
    enum probe_role role = hit.flags >> PROBE_ROLE_SHIFT;
    if (before.tid == at.tid && role == ROLE_FOLLOWS)
        allocator_probes_time(&watch->probes, before.flags, at.time_ns - before.time_ns);
    uint64_t probe_ns = allocator_probes_cost_ns(&watch->probes, hit.flags), cost_ns = probe_ns;
    if (has_stack)
        cost_ns = overhead_stack_ns(taken->held) - OVERHEAD_STACK_NS;
    if (!has_stack && before.tid == at.tid && before.has_stack) {
        cost_ns += at.time_ns - before.time_ns;
        watch->copy_ns = (15 * watch->copy_ns + at.time_ns - before.time_ns) / 16;
    }
    allocator_bursts_spend(bursts, at.time_ns, cost_ns);
    if (!allocator_bursts_wants(bursts, at.time_ns))
        return false;
    if (bursts->stage == ALLOCATOR_BURST && has_stack)
        burst_clock_stop(&bursts->clock, at);
    else if (bursts->stage == ALLOCATOR_BURST)
        burst_clock_resume(&bursts->clock, at, probe_ns);
    return (has_stack || role == ROLE_RETURNS || role == ROLE_FREES) &&
           allocator_calls_hit(&watch->calls, &taken->data->sample, hit);
}

static bool take_sample(void *state, const struct taken *taken)
{
    struct memory_watch *watch = state;
    struct sample *sample = &taken->data->sample;
    struct moment at = { sample->pid, sample->tid, sample->time_ns };
    if (taken->event->sample_type & PERF_SAMPLE_RAW)
        return take_hit(watch, taken, at);
    if (watch->bursts.stage == ALLOCATOR_BURST && at.time_ns < watch->bursts.until_ns)
        burst_clock_disturb(&watch->bursts.clock, at, true, true);
    if (!(taken->event->sample_type & PERF_SAMPLE_ADDR))
        return false;
    fault_pace_spend(&watch->faults, at.time_ns, sample->weight, fault_cost_ns(watch));
    sample->flags |= SAMPLE_OF_FAULT;
    allocator_calls_fault(&watch->calls, sample, taken->data->address);
    return true;
}

static void follow(void *state, const struct ring_record *record, struct cursor body, size_t ring)
{
    (void)body, (void)ring;
    struct memory_watch *watch = state;
    watch->faults.has_lost |=
        record->header.type == PERF_RECORD_LOST && watch->bursts.stage != ALLOCATOR_BURST;
    allocator_bursts_follow(&watch->bursts, record);
}

/* The files of a command, or of a new process, are known only once it runs. */
static struct error *grant_late(struct memory_watch *watch)
{
    struct sampler *sampler = watch->sampler;
    bool had_probes = has_probes(watch);
    if (had_probes)
        TRY(allocator_bursts_suspend(&watch->bursts));
    TRY(grant_wishes(watch));
    TRY(sampler_reattach(sampler));
    if (!had_probes && has_probes(watch))
        queue_note(sampler->queue,
                   "The allocator was probed from %.0f ms after the start; earlier calls are not "
                   "counted.",
                   (double)(clock_monotonic_ns() - sampler->drainer.start_ns) / NS_PER_MS);
    return NULL;
}

static struct error *tick(void *state, uint64_t now, uint64_t *next_ns)
{
    struct memory_watch *watch = state;
    struct sampler *sampler = watch->sampler;
    if (watch->has_news)
        TRY(grant_late(watch));
    TRY(allocator_bursts_tick(&watch->bursts, now, next_ns));
    if (watch->bursts.stage == ALLOCATOR_BURST)
        return NULL;
    watch->faults.overhead.slowdown = sampler->budget.slowdown;
    if (watch->granted & WISH_FAULTS && fault_pace_keep(&watch->faults, now, fault_cost_ns(watch)))
        TRY(attach(watch, watch->bursts.stage));
    allocator_calls_send(&watch->calls, sampler->drainer.drained_ns);
    /* Pages are best looked at before a short-lived process ends. */
    queue_publish(sampler->queue);
    return NULL;
}

static void finish(void *state, uint64_t end_ns)
{
    struct memory_watch *watch = state;
    allocator_bursts_finish(&watch->bursts, end_ns);
    allocator_calls_send(&watch->calls, UINT64_MAX);
    if (watch->faults.was_sampled)
        queue_note(watch->sampler->queue,
                   "Page faults came too fast to take each, so what is under " FRAME_FIRST_TOUCH
                   " is an estimate.");
}

#define MEMORY_KIND(name)                                                                          \
    {                                                                                              \
        name, plan_memory, release, describe, add_probe, prepare,                                  \
            .sample = take_sample, .record = follow, .tick = tick, .finish = finish                \
    }

const struct kind alloc_kind = MEMORY_KIND("alloc");
const struct kind heap_kind = MEMORY_KIND("heap");
