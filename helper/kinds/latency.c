/* kind=latency: the calls of a function are timed by probes that take no stack. The callers are
 * sampled at hz=, as the function returns.
 *
 * When calls come too fast they are timed in bursts. If they are then also shorter than the probes
 * take, the graph comes from the CPU clock, which needs no probe to find a thread in the function.
 */
#include "ipc/probe.h"
#include "kinds/allowance.h"
#include "kinds/calls/calibration.h"
#include "kinds/calls/call_bursts.h"
#include "kinds/calls/timing.h"
#include "sampler/sampler.h"

#include <errno.h>
#include <inttypes.h>

#define ENTRY_EVENT "entry"
#define EXIT_EVENT "exit"

enum {
    SOURCE_STACK,
    SOURCE_EXIT,
    SOURCE_ENTRY,
};

enum {
    CLOCK_COSTS_ONE_IN = 150 /* of a busy thread's time */
};

struct probed {
    struct sampler *sampler;
    struct uprobes uprobes;
    struct probe_cost costs[2];
    struct uprobe_event entry, exit;
    int kept_events[2]; /* see keep_registered() */
    size_t kept_count;
    size_t probes, entries, emulated_entries;
    bool all_given, armed;
    struct timing timing;
    struct call_weights call_weights;
    struct call_bursts bursts;
    bool by_clock, was_by_clock;
    uint64_t cut_short;
};

/* An uprobe that is opened for a CPU is put into every process that maps its file. */
static struct error *keep_to_threads(struct sampler *sampler)
{
    const struct request *request = sampler->request;
    if (request->attach == ATTACH_CPU || request->attach == ATTACH_HOST)
        return error_new(ERROR_USAGE,
                         "kind=latency does not go with attach=cpu or host, which would "
                         "slow every process that has the function: leave it out");
    if (request_has(request, KEY_SCOPE) && !request->comm && !request->cgroup && !request->unit)
        return error_new(ERROR_USAGE, "kind=latency does not go with the whole host: give pid=, "
                                      "comm=, cgroup=, unit= or container=");
    sampler->scope.per_cpu = false;
    return NULL;
}

/* The sources are silent until the worker has found the function. */
static void add_sources(struct sampler *sampler)
{
    const struct request *request = sampler->request;
    struct event_source source = source_silent();
    source.raw = true;
    source.period = 1;
    struct event_source stack = source;
    stack.name = "the function's callers";
    stack.stack = true;
    stack.period = request->period;
    stack.hz = request->period ? 0 : request_hz(request);
    plan_add(&sampler->plan, stack);
    source.name = "the function's returns";
    plan_add(&sampler->plan, source);
    source.name = "the function's calls";
    plan_add(&sampler->plan, source);
    sampler->plan.bursty = true;
    sampler->plan.period_ns = NS_PER_SECOND / ALLOWED_PER_SECOND;
    sampler->plan.stacks = sampler->request->stacks = STACKS_USER;
}

static void repeat(void *state, double times)
{
    struct probed *probed = state;
    timing_repeat(&probed->timing, times);
    call_weights_repeat(&probed->call_weights, probed->by_clock ? 0 : times);
}

static void reset(void *state, bool in_bursts)
{
    struct probed *probed = state;
    const struct latency *latency = &probed->timing.latency;
    timing_reset(&probed->timing, in_bursts);
    call_weights_reset(&probed->call_weights, in_bursts);
    probed->by_clock = in_bursts && latency_mean_ns(latency) < latency->overhead_ns / 2;
    probed->was_by_clock |= probed->by_clock;
    /* On a machine whose probes are slow, so are its samples. */
    uint64_t stack_ns = MAX(overhead_stack_ns(probed->sampler->events->held), latency->overhead_ns);
    probed->bursts.between =
        probed->by_clock ? source_cpu_clock(stack_ns * CLOCK_COSTS_ONE_IN) : source_silent();
    probed->bursts.between.both_modes = true;
}

static bool is_waiting(const void *state)
{
    const struct probed *probed = state;
    return probed->timing.open.count;
}

static struct error *plan_latency(struct sampler *sampler, void **state)
{
    TRY(keep_to_threads(sampler));
    add_sources(sampler);
    struct probed *probed = *state = xcalloc(1, sizeof(*probed));
    probed->sampler = sampler;
    probed->call_weights.drainer = &sampler->drainer;
    call_bursts_init(&probed->bursts,
                     (struct call_bursts_setup){ sampler, probed, repeat, reset, is_waiting, 0 });
    snprintf(probed->timing.latency.subject, LATENCY_SUBJECT_BYTES, "%s",
             sampler->request->function);
    TRY(uprobes_begin(&probed->uprobes));
    return sampler->request->dry_run ? NULL : calibration_run(&probed->uprobes, probed->costs);
}

static void release(void *state)
{
    struct probed *probed = state;
    struct events *events = probed->sampler->events;
    if (events)
        events_retire(events, events->open.count);
    for (size_t i = 0; i < probed->kept_count; i++)
        close(probed->kept_events[i]);
    call_bursts_release(&probed->bursts);
    timing_release(&probed->timing);
    call_weights_release(&probed->call_weights);
    free(probed);
}

static const char *describe(const void *state)
{
    (void)state;
    return "timing a call slows it by some microseconds; calls that come too fast for overhead= "
           "are timed in bursts";
}

/* The worker is not trusted: it gets a few probes, once, in code that the job's processes map. */
static int add_probe(void *state, uint32_t file, uint64_t detail)
{
    struct probed *probed = state;
    struct files *files = &probed->sampler->tracker->files;
    uint64_t offset = detail >> PROBE_FLAG_BITS;
    unsigned flags = detail & ((1 << PROBE_FLAG_BITS) - 1);
    if (probed->all_given || probed->probes == MAX_PROBES)
        return -EPERM;
    probed->all_given = !file;
    if (!file)
        return 0;
    if (!files_has_code_at(files, file, offset))
        return -ERANGE;
    AUTO(close) int fd = files_open(files, file);
    if (fd < 0)
        return -errno;
    AUTO(error_free)
    struct error *err =
        uprobes_add(flags & PROBE_ENTRY ? ENTRY_EVENT : EXIT_EVENT, fd, offset, flags);
    if (err)
        return -EINVAL;
    probed->probes++;
    probed->entries += (flags & PROBE_ENTRY) != 0;
    probed->emulated_entries += (flags & PROBE_EMULATED) != 0;
    return 0;
}

static void keep_registered(struct probed *probed, const struct uprobe_event *event)
{
    int fd = uprobe_keep_registered(event);
    if (fd >= 0)
        probed->kept_events[probed->kept_count++] = fd;
}

static struct error *arm(void *state)
{
    struct probed *probed = state;
    if (!probed->all_given)
        return NULL;
    probed->armed = true;
    TRY(uprobes_event(&probed->uprobes, ENTRY_EVENT, &probed->entry));
    TRY(uprobes_event(&probed->uprobes, EXIT_EVENT, &probed->exit));
    for (size_t i = SOURCE_STACK; i <= SOURCE_ENTRY; i++) {
        probed->sampler->plan.sources[i].type = PERF_TYPE_TRACEPOINT;
        probed->sampler->plan.sources[i].config =
            i == SOURCE_ENTRY ? probed->entry.id : probed->exit.id;
    }
    /* With entries of both sorts, the lesser cost is taken off and the rest is noise. */
    struct probe_cost cost = probed->costs[probed->emulated_entries > 0];
    if (probed->emulated_entries < probed->entries)
        cost.noise_ns += probed->costs[0].cost_ns - MIN(probed->costs[0].cost_ns, cost.cost_ns);
    probed->timing.latency.cost_ns = cost.cost_ns;
    probed->timing.latency.noise_ns = cost.noise_ns;
    probed->timing.latency.overhead_ns = cost.overhead_ns;
    probed->bursts.rate.least_cycle_ns = cost.noise_ns;
    keep_registered(probed, &probed->entry);
    keep_registered(probed, &probed->exit);
    return NULL;
}

static void advance(void *state, uint64_t time_ns)
{
    struct probed *probed = state;
    timing_advance(&probed->timing, probed->sampler->queue, time_ns);
}

static bool take_hit(void *state, const struct taken *taken)
{
    struct probed *probed = state;
    size_t source = taken->event->source;
    struct sample *sample = &taken->data->sample;
    if (!(taken->event->sample_type & PERF_SAMPLE_RAW)) {
        sample->flags |= SAMPLE_OF_CLOCK;
        return true;
    }
    call_bursts_spend(&probed->bursts, sample,
                      source == SOURCE_STACK ? overhead_stack_ns(taken->held)
                                             : probed->timing.latency.overhead_ns / 2);
    struct uprobe_hit hit =
        uprobe_hit_of(source == SOURCE_ENTRY ? &probed->entry : &probed->exit, taken->data);
    struct call_mark mark = { hit.sp, hit.caller };
    if (source == SOURCE_ENTRY) {
        if (!call_bursts_wants(&probed->bursts, sample->time_ns))
            return false;
        call_bursts_count(&probed->bursts, sample, false);
        timing_begin(&probed->timing, sample, mark, hit.flags & PROBE_JUMPED_TO);
        return false;
    }
    enum ending ending = timing_end(&probed->timing, &probed->call_weights, taken, mark,
                                    CHARGE_PLAIN, source == SOURCE_STACK);
    probed->cut_short += ending == ENDING_FIRST && hit.flags & PROBE_CUT_SHORT;
    return source == SOURCE_STACK && ending != ENDING_UNKNOWN;
}

static void follow(void *state, const struct ring_record *record, struct cursor body, size_t ring)
{
    (void)body, (void)ring;
    struct probed *probed = state;
    call_bursts_follow(&probed->bursts, record);
    timing_follow(&probed->timing, record);
}

/* A command's files are known only once it runs. */
static struct error *arm_late(struct probed *probed)
{
    struct sampler *sampler = probed->sampler;
    TRY(arm(probed));
    TRY(sampler_reattach(sampler));
    queue_note(
        sampler->queue,
        "The probes were set %.0f ms after the command began; earlier calls are not counted.",
        (double)(clock_monotonic_ns() - sampler->drainer.start_ns) / NS_PER_MS);
    return NULL;
}

static struct error *tick(void *state, uint64_t now, uint64_t *next_ns)
{
    struct probed *probed = state;
    TRY(call_bursts_tick(&probed->bursts, now, next_ns));
    call_weights_settle(&probed->call_weights);
    if (!probed->armed)
        queue_publish(probed->sampler->queue);
    return probed->all_given && !probed->armed ? arm_late(probed) : NULL;
}

static void finish(void *state, uint64_t end_ns)
{
    struct probed *probed = state;
    struct queue *queue = probed->sampler->queue;
    call_bursts_finish(&probed->bursts, end_ns);
    if (probed->was_by_clock)
        queue_note(queue,
                   "The calls are shorter than the probes take, so the graph has the CPU time "
                   "within the function, from samples of the clock.");
    if (probed->bursts.rate.was_too_fast)
        queue_note(queue, "The calls follow each other too fast to be counted under a probe: there "
                          "may be many more than the histogram says.");
    /* It is of the first moments, and no part to speak of. */
    if (probed->was_by_clock)
        probed->call_weights.unsampled_weight = 0;
    call_weights_close(&probed->call_weights);
    timing_finish(&probed->timing, queue, end_ns);
    if (probed->timing.latency.unpaired)
        queue_note(queue, "A call is not seen to return if it outlasts the job, or is left by an "
                          "exception, longjmp() or an exit.");
    if (probed->cut_short)
        queue_note(queue,
                   "%" PRIu64 " calls are timed only up to a jump into another file or through a "
                   "pointer; time the function that they jump to as well.",
                   probed->cut_short);
    if (probed->timing.nested)
        queue_note(queue, "The function recurses: the histogram has each call whole, and the graph "
                          "has each moment once.");
    if (probed->sampler->drainer.lost.in_rings && !probed->bursts.estimated_ns)
        queue_note(queue, "Records were lost, so the histogram may lack some calls.");
}

const struct kind latency_kind = { "latency",          plan_latency,       release,
                                   describe,           .probe = add_probe, .prepare = arm,
                                   .advance = advance, .sample = take_hit, .record = follow,
                                   .tick = tick,       .finish = finish };
