#include "pcp/agent.h"

#include "base/clock.h"
#include "base/file.h"
#include "loop/child.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>

enum {
    MAX_RECEIPTS = 4096,
    /* What collectors get to hand over their last samples when profiling is switched off. */
    BRAKING_MS = 1500,
    MAPPED_ALLOCATION_BYTES = 64 * 1024,
};

static char *disabled_marker(const struct agent *agent)
{
    return xasprintf("%s/disabled", agent->shared.config->state_dir);
}

struct error *agent_open(struct agent *agent, struct config *config, unsigned domain)
{
    /* Left to itself, glibc raises this to the largest buffer freed so far. Replies and zstd's
     * tables then come from the heap, where the small, lasting records between them pin them. */
    mallopt(M_MMAP_THRESHOLD, MAPPED_ALLOCATION_BYTES);
    *agent = (struct agent){ 0 };
    TRY(agent_context_open(&agent->shared, config, domain));
    job_table_open(&agent->job_table, &agent->shared);
    continuous_open(&agent->continuous, &agent->shared);
    AUTO(free) char *marker = disabled_marker(agent);
    agent->enabled = access(marker, F_OK) < 0;
    return NULL;
}

static void forget_receipts(struct agent *agent)
{
    MAP_EACH (entry, &agent->receipts) {
        struct receipt *receipt = entry->value.pointer;
        free(receipt->error);
        free(receipt);
    }
    map_release(&agent->receipts);
}

void agent_release(struct agent *agent)
{
    audit_release(&agent->audit);
    job_table_release(&agent->job_table);
    continuous_release(&agent->continuous, &agent->shared);
    agent_context_release(&agent->shared);
    MAP_EACH (entry, &agent->callers)
        caller_free(entry->value.pointer);
    map_release(&agent->callers);
    forget_receipts(agent);
}

struct caller *agent_connection(struct agent *agent, int context)
{
    struct caller *caller = map_pointer(&agent->callers, context);
    if (!caller)
        map_set_pointer(&agent->callers, context, caller = xcalloc(1, sizeof(*caller)));
    return caller;
}

struct caller *agent_caller(struct agent *agent, int context)
{
    struct caller *caller = agent_connection(agent, context);
    if (!caller->rated)
        caller->rights = rights_of(&caller->credentials, agent->shared.config);
    caller->rated = true;
    return caller;
}

void agent_disconnect(struct agent *agent, int context)
{
    struct caller *caller = map_remove(&agent->callers, context);
    if (!caller)
        return;
    event_log_leave(&agent->shared.samples, &caller->samples);
    event_log_leave(&agent->shared.jobs, &caller->jobs);
    event_log_leave(&agent->shared.blocks, &caller->blocks);
    caller_free(caller);
}

struct receipt *agent_user_receipt(struct agent *agent, const struct caller *caller)
{
    if (!*caller->rights.user)
        return NULL;
    uid_t uid = caller->credentials.identity.uid;
    struct receipt *receipt = map_pointer(&agent->receipts, uid);
    if (receipt)
        return receipt;
    if (agent->receipts.count >= MAX_RECEIPTS)
        forget_receipts(agent);
    map_set_pointer(&agent->receipts, uid, receipt = xcalloc(1, sizeof(*receipt)));
    return receipt;
}

static struct error *remember_enabled(const struct agent *agent)
{
    AUTO(free) char *marker = disabled_marker(agent);
    if (agent->enabled)
        return unlink(marker) < 0 && errno != ENOENT ? error_errno("cannot remove %s", marker)
                                                     : NULL;
    TRY(file_make_directory(agent->shared.config->state_dir, 0755));
    AUTO(close) int fd = open(marker, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644);
    return fd < 0 ? error_errno("cannot make %s", marker) : NULL;
}

struct error *agent_set_enabled(struct agent *agent, bool enabled)
{
    agent->enabled = enabled;
    if (!enabled) {
        job_table_stop_all(&agent->job_table, NULL);
        children_brake_collectors(clock_monotonic_ns() + BRAKING_MS * NS_PER_MS);
    }
    struct error *err = remember_enabled(agent);
    return err ? error_prefix(err, "this holds only until the agent restarts") : NULL;
}

void agent_tend(struct agent *agent, struct wakeup *wakeup)
{
    uint64_t now_ns = clock_monotonic_ns();
    bool had_jobs = agent->job_table.live.count;
    job_table_tend(&agent->job_table, now_ns, wakeup);
    continuous_tend(&agent->continuous, &agent->job_table, agent->enabled, now_ns, wakeup);
    logger_process_tend(&agent->shared.logger, now_ns, wakeup);
    children_tend(now_ns, wakeup);
    audit_tend(&agent->audit, now_ns, wakeup);
    event_log_tend(&agent->shared.samples, now_ns, wakeup);
    event_log_tend(&agent->shared.jobs, now_ns, wakeup);
    event_log_tend(&agent->shared.blocks, now_ns, wakeup);
    event_log_release(&agent->shared.pending);
    if (had_jobs && !agent->job_table.live.count)
        malloc_trim(0);
}
