#include "sampler/sampler.h"

#include "base/clock.h"
#include "base/file.h"
#include "collector/shared_budget.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/resource.h>

enum {
    SAVED_SECONDS = 20,
    OWED_SECONDS = 2,
    CALM_REVIEWS = 3,
    /* By then it has met the target's usual code. */
    SETTLING_SECONDS = 300,
    MOST_ALLOWANCE_CUT = 64,
    /* Memory cannot grow far in this much work. */
    WEIGH_EVERY_CPU_MS = 15,
    YIELDING_NICENESS = 19,
};

static bool is_over_memory(const struct budget *budget, uint64_t bytes)
{
    return budget->limits.memory_bytes && bytes > budget->limits.memory_bytes;
}

static uint64_t spent_ns(const struct budget *budget, struct budget_usage usage)
{
    return usage.cpu_ns - MIN(usage.cpu_ns, budget->last.cpu_ns);
}

/* Returns what was spent since the last review, as a multiple of what was allowed. */
static double settle_cpu(struct budget *budget, struct budget_usage usage)
{
    int64_t each_second = budget->limits.cpu_us_per_second * NS_PER_US;
    if (!each_second)
        return 0;
    double allowed = (double)each_second * (usage.time_ns - budget->last.time_ns) / NS_PER_SECOND;
    double spent = spent_ns(budget, usage);
    int64_t credit = budget->credit_ns + (int64_t)(allowed - spent);
    budget->credit_ns = MAX(MIN(credit, SAVED_SECONDS * each_second), -OWED_SECONDS * each_second);
    return spent / allowed;
}

/* A target that needs more than the budget from the start would need as much again. */
static void check_growth(struct budget *budget, struct budget_usage usage)
{
    if (usage.time_ns - budget->first.time_ns < SETTLING_SECONDS * NS_PER_SECOND)
        budget->settled_bytes = MAX(budget->settled_bytes, usage.memory_bytes);
    budget->outgrown = is_over_memory(budget, usage.memory_bytes) &&
                       usage.memory_bytes > budget->settled_bytes + budget->settled_bytes / 4;
}

void budget_review(struct budget *budget, struct budget_usage usage)
{
    if (!budget->slowdown) {
        budget->slowdown = 1;
        budget->credit_ns = budget->limits.cpu_us_per_second * NS_PER_US * SAVED_SECONDS;
        budget->first = budget->last = usage;
        return;
    }
    double load = settle_cpu(budget, usage);
    /* Fewer samples free nothing that is cached: they only stop the growth. */
    bool swelling =
        is_over_memory(budget, usage.memory_bytes) &&
        usage.memory_bytes > budget->last.memory_bytes + budget->limits.memory_bytes / 100;
    bool overspent = budget->credit_ns < 0 && load > 1;
    /* Twice the rate must fit, with some to spare. */
    bool calm = !swelling && budget->credit_ns >= 0 && load < 0.45;
    budget->calm_reviews = calm ? budget->calm_reviews + 1 : 0;

    unsigned halvings = overspent && load > 2 ? 2 : overspent || swelling;
    for (; halvings && 2 * budget->slowdown <= budget->most_slowdown; halvings--)
        budget->slowdown *= 2;
    if (budget->calm_reviews >= CALM_REVIEWS && budget->slowdown > 1) {
        budget->slowdown /= 2;
        budget->calm_reviews = 0;
    }
    check_growth(budget, usage);
    budget->last = usage;
}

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

static struct budget_usage measure(struct sampler *sampler, uint64_t now_ns)
{
    struct budget *budget = &sampler->budget;
    struct budget_usage usage = { now_ns, clock_ns(CLOCK_PROCESS_CPUTIME_ID),
                                  budget->last.memory_bytes };
    clockid_t workers_clock;
    if (clock_getcpuclockid(sampler->worker, &workers_clock) == 0)
        usage.cpu_ns += clock_ns(workers_clock);
    if (usage.cpu_ns < budget->weigh_at_cpu_ns)
        return usage;
    budget->weigh_at_cpu_ns = usage.cpu_ns + WEIGH_EVERY_CPU_MS * NS_PER_MS;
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
    uint64_t spent_us = spent_ns(budget, usage) / NS_PER_US;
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

/* Fewer samples do not help a worker that is busy with a target's files. */
static void yield_while_in_debt(struct sampler *sampler)
{
    struct budget *budget = &sampler->budget;
    if (budget->yielding == (budget->credit_ns < 0))
        return;
    budget->yielding = !budget->yielding;
    setpriority(PRIO_PROCESS, sampler->worker, budget->yielding ? YIELDING_NICENESS : 0);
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
    /* Other kinds have their allowance divided, and say themselves when they then estimate. */
    bool has_rate = sampler->kind->has_rate;
    budget->most_slowdown = has_rate ? request->hz : MOST_ALLOWANCE_CUT;
    unsigned before = MAX(budget->slowdown, 1);
    budget_review(budget, usage);
    yield_while_in_debt(sampler);

    if (is_over_memory(budget, budget->last.memory_bytes))
        queue_note(sampler->queue, "The collector needed more than its memory budget; raise that, "
                                   "or try inlines=no or a narrower target.");
    if (budget->slowdown == before || !has_rate)
        return NULL;
    queue_put(sampler->queue, FEED_SLOWDOWN, &budget->slowdown, sizeof(budget->slowdown), NULL);
    return sampler_set_period(sampler, NS_PER_SECOND / request->hz * budget->slowdown);
}
