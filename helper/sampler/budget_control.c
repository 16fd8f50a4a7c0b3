#include "sampler/budget_control.h"

#include "base/clock.h"
#include "base/file.h"
#include "collector/shared_budget.h"
#include "monitor/client.h"
#include "perf/scheduling.h"
#include "sampler/sampler.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>
#include <sys/resource.h>

enum {
    MOST_SLOWDOWN_WITHOUT_RATE = 64,
    MOST_REPORTED_SLOWDOWN = 1 << 20,
    /* Memory cannot grow far in this much work. */
    READ_MEMORY_EVERY_CPU_MS = 15,
    YIELDING_NICENESS = 19,
};

/* Pages of mapped files are left out: they are the kernel's cache, which it can take back. */
static uint64_t owned_bytes(pid_t pid, bool with_queue)
{
    char path[32], text[4096];
    snprintf(path, sizeof(path), "/proc/%d/status", pid);
    if (!file_read_text(AT_FDCWD, path, text, sizeof(text)))
        return 0;
    const char *fields[] = { "\nRssAnon:", "\nRssShmem:" };
    uint64_t kilobytes = 0;
    for (size_t i = 0; i < 1U + with_queue; i++) {
        const char *field = strstr(text, fields[i]);
        kilobytes += field ? strtoull(field + strlen(fields[i]), NULL, 10) : 0;
    }
    return kilobytes << 10;
}

uint64_t sampler_cpu_ns(void)
{
    return clock_thread_cpu_ns() + monitor_cpu_ns();
}

uint64_t sampler_worker_cpu_ns(const struct sampler *sampler)
{
    return clock_process_cpu_ns(sampler->worker);
}

/* Of all the collector's processes, with those that have ended. */
static uint64_t collector_cpu_ns(const struct sampler *sampler)
{
    struct rusage ended = { 0 };
    getrusage(RUSAGE_CHILDREN, &ended);
    uint64_t ended_ns = clock_timeval_ns(ended.ru_utime) + clock_timeval_ns(ended.ru_stime);
    return clock_ns(CLOCK_PROCESS_CPUTIME_ID) + clock_process_cpu_ns(sampler->worker) +
           clock_process_cpu_ns(sampler->fetcher.pid) + monitor_cpu_ns() + ended_ns;
}

double sampler_cpu_limit(const struct sampler *sampler)
{
    const struct budget *budget = &sampler->budget;
    uint64_t us =
        (budget->slowdown ? budget->limits : sampler->arguments->budget).cpu_us_per_second;
    return us && us < UINT32_MAX ? (double)us * NS_PER_US / NS_PER_SECOND : INFINITY;
}

static struct budget_usage measure(struct sampler *sampler, uint64_t now_ns)
{
    struct budget *budget = &sampler->budget;
    struct budget_usage usage = { now_ns, collector_cpu_ns(sampler), budget->last.memory_bytes };
    if (usage.cpu_ns < budget->read_memory_at_cpu_ns)
        return usage;
    budget->read_memory_at_cpu_ns = usage.cpu_ns + READ_MEMORY_EVERY_CPU_MS * NS_PER_MS;
    /* The sampler has touched all of the queue that the worker has. */
    usage.memory_bytes = owned_bytes(getpid(), true) + owned_bytes(sampler->worker, false);
    return usage;
}

/* Narrows the job's own limits to its part of what all jobs share. */
static struct error *take_share(struct budget *budget, struct budget_usage usage)
{
    if (!budget->slowdown)
        budget->line = shared_budget_claim_line(STDIN_FILENO);
    if (budget->line < 0)
        return NULL;
    double seconds = (double)(usage.time_ns - budget->last.time_ns) / NS_PER_SECOND;
    uint64_t spent_us = budget_spent_ns(budget, usage) / NS_PER_US;
    struct allotment use = { spent_us / seconds, usage.memory_bytes };
    struct allotment share = shared_budget_settle(STDIN_FILENO, budget->line, use, usage.time_ns);
    uint64_t *cpu = &budget->limits.cpu_us_per_second;
    *cpu = MIN(*cpu ?: UINT64_MAX, share.cpu_us_per_second);
    if (usage.memory_bytes <= share.memory_bytes)
        return NULL;
    return error_new(ERROR_LIMIT,
                     "the collector needed more than its %" PRIu64
                     " MB of the memory that all jobs "
                     "share: try inlines=no or a narrower target, or raise max_memory under [jobs] "
                     "in flamegraph.conf",
                     share.memory_bytes >> 20);
}

/* Fewer samples do not help at once, nor at all a worker that is busy with a target's files. The
 * sampler only gives up its precedence: were it starved, the rings would overflow. */
static void yield_while_in_debt(struct sampler *sampler)
{
    struct budget *budget = &sampler->budget;
    if (budget->yielding == (budget->credit_ns < 0))
        return;
    budget->yielding = !budget->yielding;
    if (budget->yielding)
        budget->usual_niceness = getpriority(PRIO_PROCESS, 0);
    scheduling_set_niceness(sampler->worker, budget->yielding ? YIELDING_NICENESS : 0);
    if (sampler->fetcher.pid)
        scheduling_set_niceness(sampler->fetcher.pid, budget->yielding ? YIELDING_NICENESS : 0);
    scheduling_set_niceness(getpid(), budget->yielding ? MAX(budget->usual_niceness, 0)
                                                       : budget->usual_niceness);
}

static void tell_slowdown(struct sampler *sampler)
{
    struct budget *budget = &sampler->budget;
    unsigned slowdown = MAX(MAX(budget->slowdown, budget->kind_slowdown), 1);
    if (slowdown != MAX(budget->told_slowdown, 1) &&
        queue_put(sampler->queue, FEED_SLOWDOWN, &slowdown, sizeof(slowdown), NULL))
        budget->told_slowdown = slowdown;
}

void sampler_report_slowdown(struct sampler *sampler, double one_in)
{
    /* A power of two, so that it seldom changes. */
    unsigned slowdown = 1;
    while (slowdown < MOST_REPORTED_SLOWDOWN && slowdown * 1.5 <= one_in)
        slowdown *= 2;
    sampler->budget.kind_slowdown = slowdown;
    tell_slowdown(sampler);
}

struct error *sampler_keep_budget(struct sampler *sampler, uint64_t now_ns)
{
    struct budget *budget = &sampler->budget;
    const struct request *request = sampler->request;
    const struct collector_budget *given = &sampler->arguments->budget;
    if ((!given->cpu_us_per_second && !given->memory_bytes && !given->shared) ||
        now_ns < budget->last.time_ns + NS_PER_SECOND)
        return NULL;
    struct budget_usage usage = measure(sampler, now_ns);
    budget->limits = *given;
    if (given->shared)
        TRY(take_share(budget, usage));
    /* Other kinds divide their own limits by the slowdown. */
    bool has_rate = sampler->kind->has_rate;
    budget->most_slowdown = has_rate ? request->hz : MOST_SLOWDOWN_WITHOUT_RATE;
    unsigned before = MAX(budget->slowdown, 1);
    budget_review(budget, usage);
    yield_while_in_debt(sampler);

    if (budget_is_over_memory(budget, budget->last.memory_bytes))
        queue_note(sampler->queue, "The collector needed more than its memory budget; raise that, "
                                   "or try inlines=no or a narrower target.");
    tell_slowdown(sampler);
    if (budget->slowdown == before || !has_rate)
        return NULL;
    return sampler_set_period(sampler, NS_PER_SECOND / request->hz * budget->slowdown);
}
