#include "pcp/agent.h"

#include "base/clock.h"
#include "loop/child.h"
#include "loop/log.h"
#include "pcp/pod_list.h"
#include "upload/spool.h"

#include <malloc.h>

enum {
    MAX_RECEIPTS = 4096,
    /* What collectors get to hand over their last samples when profiling is switched off. */
    BRAKING_MS = 1500,
    MAPPED_ALLOCATION_BYTES = 64 * 1024,
    /* The most that the loop waits for the state directory, while that makes progress. */
    TAKING_MS = 2800,
    WRITING_MS = 1000,
};

struct error *agent_open(struct agent *agent, struct config *config, unsigned domain)
{
    /* Left to itself, glibc raises this to the largest buffer freed so far. Replies and zstd's
     * tables then come from the heap, where the small, lasting records between them pin them. */
    mallopt(M_MMAP_THRESHOLD, MAPPED_ALLOCATION_BYTES);
    mallopt(M_ARENA_MAX, 1);
    *agent = (struct agent){ 0 };
    continuous_open(&agent->continuous, config);
    return agent_context_open(&agent->shared, config, domain);
}

static void take_saved_state(struct agent *agent)
{
    AUTO(saved_state_free) struct saved_state *state = task_end(take(&agent->taking));
    agent_context_take_over(&agent->shared, &state->events);
    continuous_take_over(&agent->continuous, &agent->shared, &state->blocks);
    if (!agent->was_switched)
        agent->enabled = !state->disabled;
    if (!agent->continuous.closed)
        logger_process_open(&agent->shared.logger, agent->shared.config);
}

static void reap(void *child)
{
    takeover_finish((pid_t)(intptr_t)child);
}

void agent_resume(struct agent *agent, struct takeover takeover)
{
    struct saved_state *state = saved_state_new(agent->shared.config);
    state->takeover = takeover.state;
    agent->taking = saved_state_start_taking(state);
    if (task_await(agent->taking, TAKING_MS))
        take_saved_state(agent);
    else
        log_line(LOG_WARNING, "%s is slow to answer: jobs are refused until it has",
                 state->directory);
    job_table_open(&agent->job_table, &agent->shared, takeover.store);
    agent->reaping = takeover.cache ? task_start(reap, (void *)(intptr_t)takeover.cache) : NULL;
    AUTO(free) char *problem = spool_problem(agent->shared.spool);
    if (problem)
        log_line(LOG_WARNING, "uploads will fail: %s", problem);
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
    graph_reader_release(&agent->graphs);
    pod_list_release(&agent->listing_pods);
    /* Its files are gone by now, so they must be written again. */
    agent->continuous.closed = true;
    if (agent->taking && task_is_done(agent->taking, NULL))
        take_saved_state(agent);
    job_table_release(&agent->job_table);
    struct saved_state *state = saved_state_new(agent->shared.config);
    continuous_release(&agent->continuous, &state->blocks);
    agent_context_release(&agent->shared, &state->events);
    struct task *leaving = saved_state_start_leaving(state);
    task_await(leaving, WRITING_MS);
    saved_state_free(task_end(leaving));
    saved_state_free(task_end(agent->switching));
    task_end(agent->taking);
    task_end(agent->reaping);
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
    else if (caller->rights.is_unsure)
        rights_review(&caller->rights, &caller->credentials, agent->shared.config);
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

/* One at a time, so that the last wish is the last that is written. */
static struct error *save_switch(struct agent *agent, struct wakeup *wakeup)
{
    if (agent->switching && !task_is_done(agent->switching, wakeup))
        return NULL;
    AUTO(saved_state_free) struct saved_state *written = task_end(take(&agent->switching));
    if (!agent->switch_is_unsaved)
        return written ? take(&written->failure) : NULL;
    struct saved_state *state = saved_state_new(agent->shared.config);
    state->disabled = !agent->enabled;
    agent->switch_is_unsaved = false;
    agent->switching = saved_state_start_switch(state);
    if (wakeup)
        wakeup_at(wakeup, 0);
    return NULL;
}

static struct error *remember_enabled(struct agent *agent)
{
    agent->was_switched = agent->switch_is_unsaved = true;
    error_free(save_switch(agent, NULL));
    if (!agent->switch_is_unsaved && task_await(agent->switching, WRITING_MS))
        return save_switch(agent, NULL);
    return error_new(ERROR_BUSY, "%s does not answer", agent->shared.config->state_dir);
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
    if (agent->taking && task_is_done(agent->taking, wakeup))
        take_saved_state(agent);
    if (agent->reaping && task_is_done(agent->reaping, wakeup))
        task_end(take(&agent->reaping));
    log_warning(NULL, save_switch(agent, wakeup));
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
