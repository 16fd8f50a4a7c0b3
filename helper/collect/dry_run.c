/* A dry run: what the job would open, with no event opened. */
#include "collect/dry_run.h"

#include "base/clock.h"
#include "base/names.h"
#include "ipc/output.h"
#include "targets/process_access.h"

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
static struct error *describe_process(const struct sampler *sampler, pid_t pid, bool listed,
                                      struct names *files, size_t *threads)
{
    AUTO(close) int dir = -1;
    struct process_facts facts;
    TRY(scope_open_process(&sampler->scope, pid, &dir));
    if (sampler->arguments->restricted)
        TRY(process_check(pid));
    TRY(procfs_facts(dir, &facts));
    unsigned sampled = sampler->scope.only_tid ? 1 : facts.threads;
    *threads += sampled;
    if (listed)
        output_text(MESSAGE_PLAN, "process: %d %s, %u thread%s", pid, facts.comm, sampled,
                    sampled == 1 ? "" : "s");
    struct root *root = NULL;
    error_free(root_of_process(pid, &root, &facts.stack_start));
    struct error *err =
        maps_each((struct maps_file){ process_open(dir, pid, PROC_MAPS), root_path(root) },
                  remember_file, files);
    root_release(root);
    return err;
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

static void describe_events(const struct sampler *sampler, size_t threads)
{
    const struct scope *scope = &sampler->scope;
    size_t cpus = sampler->cpus.count;
    size_t sources = sampler->plan.source_count;
    for (size_t i = 0; i < sources; i++)
        describe_source(&sampler->plan, &sampler->plan.sources[i]);
    const char *budget =
        sampler->kind->describe ? sampler->kind->describe(sampler->kind_state) : NULL;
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
                    sampler->plan.inherit ? ", inherited by new threads and children" : "");
    size_t ring_kb = events_ring_bytes(sampler->plan.period_ns, cpus) >> 10;
    output_text(MESSAGE_PLAN, "rings: %zu of %zu KB, %zu KB of locked memory", cpus, ring_kb,
                cpus * (ring_kb + (getpagesize() >> 10)));
}

struct error *dry_run_write(const struct sampler *sampler)
{
    output_text(MESSAGE_PLAN, "target: %s", sampler->scope.description);
    pid_list pids = { 0 };
    scope_processes(&sampler->scope, &pids);
    AUTO(free) pid_t *owned = pids.items;
    AUTO(names_free) struct names *files = names_new();
    size_t threads = 0;
    for (size_t i = 0; i < pids.count; i++) {
        AUTO(error_free)
        struct error *err =
            describe_process(sampler, pids.items[i], i < MAX_LISTED, files, &threads);
        const struct descendant *descendant = scope_descendant(&sampler->scope, pids.items[i]);
        if (err && sampler->scope.named.count && !descendant)
            return take(&err);
        if (err && descendant && err->kind == ERROR_DENIED && i < MAX_LISTED)
            output_text(MESSAGE_PLAN, "process: %d %s, not permitted", descendant->pid,
                        descendant->comm);
    }
    if (pids.count > MAX_LISTED)
        output_text(MESSAGE_PLAN, "process: and %zu more", pids.count - MAX_LISTED);
    describe_events(sampler, threads);

    /* A command's files are not known until it runs. */
    size_t file_count = sampler->arguments->from_exec ? 0 : names_count(files) - 1;
    for (name_id id = 1; id <= file_count && id <= MAX_LISTED; id++)
        output_text(MESSAGE_PLAN, "file: %s", names_text(files, id));
    if (file_count > MAX_LISTED)
        output_text(MESSAGE_PLAN, "file: and %zu more", file_count - MAX_LISTED);
    output_add(&(struct message){ .type = MESSAGE_FINISHED });
    output_flush();
    return NULL;
}
