/* Times the agent as a client of the local pmcd sees it.
 *
 *   time-agent fetch SECONDS   the 99th percentile of a fetch of flamegraph.job.state, in µs
 *   time-agent done JOB        waits for the job; the ms from the end of its sampling to `done`
 *   time-agent start REQUEST   runs it; the ms from just before its store to the start of sampling
 */
#include "live/agent.h"

#include "base/clock.h"
#include "base/text.h"

static int ascending(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static struct error *time_fetches(struct agent *agent, double seconds)
{
    AUTO(buffer_release) struct buffer times = { 0 };
    uint64_t end_ns = clock_monotonic_ns() + (uint64_t)(seconds * NS_PER_SECOND);
    do {
        AUTO(buffer_release) struct buffer state = { 0 };
        uint64_t start_ns = clock_monotonic_ns();
        TRY(agent_fetch(agent, METRIC_JOB_STATE, &state));
        buffer_add_u64(&times, clock_monotonic_ns() - start_ns);
        usleep(2000);
    } while (clock_monotonic_ns() < end_ns);
    size_t count = times.size / sizeof(uint64_t);
    qsort(times.data, count, sizeof(uint64_t), ascending);
    uint64_t p99_ns = ((uint64_t *)times.data)[count * 99 / 100];
    printf("%.0f\n", (double)p99_ns / NS_PER_US);
    return NULL;
}

static struct error *time_done(struct agent *agent, const char *id)
{
    AUTO(catalog_release) struct catalog catalog = { 0 };
    struct listed_job *job;
    TRY(agent_find(agent, id, &catalog, &job));
    if (job_is_over(job))
        return error_new(ERROR_FAILED, "job %s was over before it could be timed", id);
    while (!job_is_over(job)) {
        usleep(2000);
        TRY(agent_find(agent, id, &catalog, &job));
    }
    if (job_has_failed(job))
        return error_new(ERROR_FAILED, "job %s failed: %s", id, job->error);
    printf("%.1f\n", (double)(clock_wall_ns() - job->ended_ns) / NS_PER_MS);
    return NULL;
}

static struct error *time_start(struct agent *agent, const char *request)
{
    uint64_t asked_ns = clock_wall_ns();
    TRY(agent_store(agent, METRIC_CONTROL_START, request));
    AUTO(catalog_release) struct catalog catalog = { 0 };
    struct listed_job *job;
    do {
        usleep(100000);
        TRY(agent_find(agent, "latest", &catalog, &job));
    } while (!job_is_over(job));
    if (job_has_failed(job))
        return error_new(ERROR_FAILED, "the job failed: %s", job->error);
    printf("%.1f\n", (double)(job->started_ns - asked_ns) / NS_PER_MS);
    return NULL;
}

static struct error *run(int argc, char **argv)
{
    if (argc != 3)
        return error_new(ERROR_USAGE, "usage: time-agent fetch SECONDS | done JOB | start REQUEST");
    AUTO(agent_free) struct agent *agent = NULL;
    TRY(agent_connect(&(struct pcp_options){ 0 }, &agent));
    if (text_equal(argv[1], "start"))
        return time_start(agent, argv[2]);
    return text_equal(argv[1], "fetch") ? time_fetches(agent, strtod(argv[2], NULL))
                                        : time_done(agent, argv[2]);
}

int main(int argc, char **argv)
{
    AUTO(error_free) struct error *err = run(argc, argv);
    if (err)
        fprintf(stderr, "time-agent: %s\n", err->message);
    return err != NULL;
}
