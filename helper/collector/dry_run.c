/* A dry run: what the job would open, with no event opened. */
#include "sampler/sampler.h"

#include "base/clock.h"
#include "base/names.h"
#include "ipc/output.h"

#include <inttypes.h>

enum {
    MAX_LISTED = 200 /* processes, and files */
};

static void remember_file(void *files, struct mapped_range *range)
{
    if (range->inode)
        names_intern_text(files, range->path);
}

/* Adds the process's threads to *threads, and its files to `files`. */
static struct error *describe_process(const struct broker *broker, pid_t pid, bool listed,
                                      struct names *files, size_t *threads)
{
    AUTO(close) int dir = -1;
    struct process_facts facts;
    TRY(scope_open_process(&broker->scope, pid, &dir));
    if (broker->arguments->restricted)
        TRY(procfs_check_readable(dir, pid, broker->arguments->owner));
    TRY(procfs_facts(dir, &facts));
    unsigned sampled = broker->scope.only_tid ? 1 : facts.threads;
    *threads += sampled;
    if (listed)
        output_text(MESSAGE_PLAN, "process: %d %s, %u thread%s", pid, facts.comm, sampled,
                    sampled == 1 ? "" : "s");
    return maps_each(dir, remember_file, files);
}

static void describe_source(const struct event_plan *plan, const struct event_source *source)
{
    AUTO(buffer_release) struct buffer words = { 0 };
    if (source->hz || (source_is_clock(source) && source->period))
        buffer_printf(&words, " at %" PRIu64 " Hz",
                      source->hz ? source->hz : (uint64_t)(NS_PER_SECOND / source->period));
    else if (source->period > 1)
        buffer_printf(&words, ", one in %" PRIu64, source->period);
    else if (source->period)
        buffer_add_text(&words, ", every one");
    if (source->stack)
        buffer_printf(&words, ", with %d KB of stack",
                      plan->stacks == STACKS_KERNEL ? 0 : SAMPLE_STACK_BYTES >> 10);
    if (source->switches)
        buffer_add_text(&words, ", and the time of each switch");
    output_text(MESSAGE_PLAN, "sampling: %s%s", source->name, buffer_text(&words));
}

static void describe_events(const struct broker *broker, size_t threads)
{
    const struct scope *scope = &broker->scope;
    size_t cpus = broker->cpus.count;
    size_t sources = broker->plan.source_count;
    for (size_t i = 0; i < sources; i++)
        describe_source(&broker->plan, &broker->plan.sources[i]);
    const char *budget = broker->kind->describe ? broker->kind->describe(broker->kind_state) : NULL;
    if (budget)
        output_text(MESSAGE_PLAN, "budget: %s", budget);
    char each[32] = "one";
    if (sources > 1)
        snprintf(each, sizeof(each), "%zu", sources);
    if (scope->per_cpu)
        output_text(MESSAGE_PLAN, "events: %zu, %s for each CPU, on %s", sources * cpus, each,
                    scope->cgroup.directory ? scope->cgroup.directory : "the whole host");
    else
        output_text(MESSAGE_PLAN, "events: %zu, %s for each of %zu threads and %zu CPUs%s",
                    sources * threads * cpus, each, threads, cpus,
                    broker->plan.inherit ? ", inherited by new threads and children" : "");
    size_t ring_kb = events_ring_bytes(broker->plan.period_ns, cpus) >> 10;
    output_text(MESSAGE_PLAN, "rings: %zu of %zu KB, %zu KB of locked memory", cpus, ring_kb,
                cpus * (ring_kb + (getpagesize() >> 10)));
}

struct error *broker_write_plan(const struct broker *broker)
{
    output_text(MESSAGE_PLAN, "target: %s", broker->scope.description);
    pid_list pids = { 0 };
    scope_processes(&broker->scope, &pids);
    AUTO(free) pid_t *owned = pids.items;
    AUTO(names_free) struct names *files = names_new();
    size_t threads = 0;
    for (size_t i = 0; i < pids.count; i++) {
        AUTO(error_free)
        struct error *err =
            describe_process(broker, pids.items[i], i < MAX_LISTED, files, &threads);
        if (err && broker->scope.named.count)
            return take(&err);
    }
    if (pids.count > MAX_LISTED)
        output_text(MESSAGE_PLAN, "process: and %zu more", pids.count - MAX_LISTED);
    describe_events(broker, threads);

    /* A command's files are not known until it runs. */
    size_t file_count = broker->arguments->from_exec ? 0 : names_count(files) - 1;
    for (name_id id = 1; id <= file_count && id <= MAX_LISTED; id++)
        output_text(MESSAGE_PLAN, "file: %s", names_text(files, id));
    if (file_count > MAX_LISTED)
        output_text(MESSAGE_PLAN, "file: and %zu more", file_count - MAX_LISTED);
    output_add(&(struct message){ .type = MESSAGE_FINISHED });
    output_flush();
    return NULL;
}
