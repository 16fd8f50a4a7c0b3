#include "kinds/allocations/allocator_probes.h"

#include "ipc/allocation.h"
#include "request/rules.h"

#include <errno.h>
#include <math.h>

static const char *const names[TRACE_COUNT] = { "allocate", "return_or_free", "follow" };

enum {
    REMEMBERED_GAPS = 500
};

static struct error *begin(struct allocator_probes *probes, const struct sampler *sampler)
{
    if (sampler->arguments->restricted)
        return request_refuse_probes(sampler->arguments->owner.uid);
    TRY(uprobes_begin(&probes->uprobes));
    return calibration_run(&probes->uprobes, probes->costs);
}

/* The worker is not trusted: it gets a few probes, in code that the job's processes map. */
int allocator_probes_want(struct allocator_probes *probes, struct sampler *sampler, uint32_t file,
                          uint64_t detail)
{
    if (sampler->request->probes && !probes->has_begun) {
        AUTO(error_free) struct error *err = begin(probes, sampler);
        probes->has_begun = true;
        probes->is_refused = err;
        if (err)
            queue_note(sampler->queue, "The allocator cannot be probed: %s.", err->message);
    }
    if (!probes->has_begun || probes->is_refused)
        return -EPERM;
    if (probes->count == MAX_PROBES)
        return -ENOSPC;
    struct files *files = &sampler->tracker->files;
    struct wanted_probe probe = { -1, detail >> PROBE_FLAG_BITS,
                                  detail & ((1 << PROBE_FLAG_BITS) - 1) };
    if (!files_has_code_at(files, file, probe.offset))
        return -ERANGE;
    probe.file = files_open(files, file);
    if (probe.file < 0)
        return -errno;
    *ARRAY_PUSH(&probes->wanted) = probe;
    probes->count++;
    return 0;
}

static void close_kept(struct allocator_probes *probes)
{
    for (size_t i = 0; i < TRACE_COUNT; i++) {
        if (probes->tracepoints[i].kept > 0)
            close(probes->tracepoints[i].kept);
        probes->tracepoints[i].kept = 0;
    }
}

struct error *allocator_probes_define(struct allocator_probes *probes)
{
    close_kept(probes);
    while (probes->wanted.count) {
        struct wanted_probe probe = probes->wanted.items[--probes->wanted.count];
        AUTO(close) int file = probe.file;
        enum probe_role role = probe.flags >> PROBE_ROLE_SHIFT;
        size_t which = role > ROLE_FREES      ? TRACE_ALLOCATIONS
                       : role == ROLE_FOLLOWS ? TRACE_FOLLOWERS
                                              : TRACE_OTHERS;
        TRY(uprobes_add(names[which], file, probe.offset, probe.flags));
        probes->tracepoints[which].is_defined = true;
    }
    for (size_t i = 0; i < TRACE_COUNT; i++) {
        if (!probes->tracepoints[i].is_defined)
            continue;
        TRY(uprobes_event(&probes->uprobes, names[i], &probes->tracepoints[i].event));
        probes->tracepoints[i].kept = uprobe_keep_registered(&probes->tracepoints[i].event);
    }
    return NULL;
}

uint64_t allocator_probes_cost_ns(const struct allocator_probes *probes, unsigned flags)
{
    bool emulated = flags & PROBE_EMULATED;
    return (uint64_t)probes->in_target[emulated].ns ?: probes->costs[emulated].cost_ns;
}

void allocator_probes_time(struct allocator_probes *probes, unsigned flags, uint64_t gap_ns)
{
    bool emulated = flags & PROBE_EMULATED;
    __auto_type mean = &probes->in_target[emulated];
    /* A longer one was disturbed. */
    if (gap_ns > 2 * allocator_probes_cost_ns(probes, flags))
        return;
    mean->gaps = fmin(mean->gaps + 1, REMEMBERED_GAPS);
    mean->ns += ((double)gap_ns - mean->ns) / mean->gaps;
}

void allocator_probes_add_sources(const struct allocator_probes *probes, struct event_plan *plan,
                                  bool with_followers)
{
    struct event_source source = {
        "allocations", PERF_TYPE_TRACEPOINT, probes->tracepoints[TRACE_ALLOCATIONS].event.id,
        .period = 1,   .registers = true,    .raw = true
    };
    /* The later of two events on a tracepoint is served first. So this one's record tells when the
     * stack has been copied. All have registers, so that they cost the same. */
    if (probes->tracepoints[TRACE_ALLOCATIONS].is_defined) {
        plan_add(plan, source);
        source.stack = true;
        plan_add(plan, source);
    }
    source.stack = false;
    source.config = probes->tracepoints[TRACE_FOLLOWERS].event.id;
    if (with_followers && probes->tracepoints[TRACE_FOLLOWERS].is_defined)
        plan_add(plan, source);
    source.name = "the allocator's returns and frees";
    source.config = probes->tracepoints[TRACE_OTHERS].event.id;
    if (probes->tracepoints[TRACE_OTHERS].is_defined)
        plan_add(plan, source);
}

void allocator_probes_release(struct allocator_probes *probes)
{
    close_kept(probes);
    ARRAY_EACH (probe, &probes->wanted)
        close(probe->file);
    free(probes->wanted.items);
}
