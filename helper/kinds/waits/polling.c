#include "kinds/waits/polling.h"

#include "base/clock.h"
#include "kinds/waits/bursts.h"
#include "kinds/waits/cpu_share.h"
#include "sampler/budget_control.h"

#include <sys/param.h>

enum {
    SHORTEST_LOOK_US = 1000,
    LONGEST_LOOK_MS = 500, /* even if draining alone has used up the share */
    BATCH_US = 1000,       /* of looks, before the sampler sleeps again */
    QUIET_TO_BUSY = 3,     /* how the time for looks is split between the two rounds */
    FEW_THREADS = 16,      /* are all taken to be busy */

    /* CPU time that is spent ahead of the share, so that a short job sees many threads. */
    ADVANCE_MS = 60,
    ADVANCE_SPEEDUP = 4,

    SHORTEST_SEARCH_MS = 50,
    SHORTEST_COUNT_MS = 5,
    BURST_US = 2000,
    BURST_EVERY_MS = 50,
    SWITCHES_FOR_WAKERS = 48, /* in one burst */
    LONGEST_BURST_US = 30000,
    BURST_FOR_HOLDERS_US = 24000,
    MOST_SWITCHES_FOR_HOLDERS = 1200, /* in one burst, or it is halved */
    REPORT_SECONDS = 2,
};

/* How the collector's share of the CPUs is split. */
#define LOOK_PART 0.6
#define BURST_PART 0.19
#define SEARCH_PART 0.19
#define COUNT_PART 0.02
/* Goes from looks to bursts where holders or wakers are wanted, as few but bursts see them. */
#define OTHER_SIDE_PART 0.25

/* Threads that are looked at in turn. */
struct round {
    pid_list tids;
    size_t next;
    uint64_t batches; /* so far */
    bool is_long;     /* the last one took more than one batch */
};

/* Work that is repeated as often as its cost allows. */
struct chore {
    uint64_t due_ns, cost_ns;
};

struct polling {
    struct waits *waits;
    struct thread_table table;
    struct cpu_share share;
    unsigned random;

    /* A few busy threads get their own round, so that a crowd of quiet ones does not hide them. */
    struct round busy, quiet;
    int64_t quiet_credit_ns, advance_ns;
    uint64_t period_ns; /* between two batches */
    struct chore look, search, count, burst;
    uint64_t accounted_ns; /* of the sampler's own CPU time */
    pid_list on_trial;
    uint64_t trial_ns;
    struct bursts bursts;

    uint64_t reported_ns, reported_snapshots;
};

/* Between a half and one and a half of it, so as not to keep step with the target. */
static uint64_t about(struct polling *all, uint64_t ns)
{
    return ns / 2 + ns * (rand_r(&all->random) % 1024) / 1024;
}

/* Enters the cost of a chore that began at that CPU time, and returns the pause that pays for it.
 */
static uint64_t pay(struct polling *all, struct chore *chore, uint64_t began_ns, double part)
{
    uint64_t cost_ns = sampler_cpu_ns() - began_ns;
    all->accounted_ns += cost_ns;
    chore->cost_ns = cpu_share_smooth(chore->cost_ns, cost_ns);
    return (uint64_t)((double)chore->cost_ns / (part * cpu_share_of(all->waits->sampler, 1)));
}

static double other_side_part(const struct polling *all)
{
    return all->waits->sampler->request->kind->other_side ? OTHER_SIDE_PART : 0;
}

static void search(struct polling *all)
{
    uint64_t began_ns = sampler_cpu_ns();
    proc_scan_search(&all->waits->proc_scan);
    uint64_t now = MIN(clock_monotonic_ns(), all->waits->sampler->drainer.end_ns);
    thread_table_list(&all->table, now, false);
    if (all->waits->sampler->detached)
        thread_table_review(&all->table);
    uint64_t pause_ns = pay(all, &all->search, began_ns, SEARCH_PART);
    all->search.due_ns = now + MAX(pause_ns, SHORTEST_SEARCH_MS * NS_PER_MS);
}

static void count(struct polling *all, uint64_t now)
{
    uint64_t began_ns = sampler_cpu_ns();
    thread_table_count(&all->table, now);
    uint64_t pause_ns = pay(all, &all->count, began_ns, COUNT_PART);
    all->count.due_ns = now + MAX(pause_ns, SHORTEST_COUNT_MS * NS_PER_MS);
}

static void add_to_round(struct polling *all, struct round *round, struct watched *thread)
{
    /* A long round is shuffled, so that any part of it is a fair sample. */
    *ARRAY_PUSH(&round->tids) = thread->files.tid;
    pid_t *last = &round->tids.items[round->tids.count - 1];
    pid_t *other = last - rand_r(&all->random) % (round->tids.count - round->next);
    *last = *other;
    *other = thread->files.tid;
    thread->in_round = true;
}

static void enlist(struct polling *all, struct watched *thread)
{
    bool busy = thread->is_busy || all->table.threads.count <= FEW_THREADS;
    add_to_round(all, busy ? &all->busy : &all->quiet, thread);
}

static void enlist_new(struct polling *all)
{
    MAP_EACH (entry, &all->table.threads) {
        struct watched *thread = entry->value.pointer;
        if (!thread->in_round)
            enlist(all, thread);
    }
}

/* Drops those that have gone, and passes on those that now belong to the other round. */
static void restart(struct polling *all, struct round *round)
{
    pid_list before = round->tids;
    *round = (struct round){ .is_long = round->batches > 1 };
    ARRAY_EACH (tid, &before) {
        struct watched *thread = thread_table_find(&all->table, *tid);
        if (thread)
            enlist(all, thread);
    }
    free(before.items);
}

static void look_at(struct polling *all, struct watched *thread, bool seldom, uint64_t now)
{
    struct waits *waits = all->waits;
    if (!proc_scan_wants(&waits->proc_scan, thread->files.pid, thread->files.tid))
        return;
    waits->look_ns = seldom ? MAX(now - MIN(thread->looked_ns, now), 1) : all->period_ns;
    if (!watched_look(waits, thread, now))
        return;
    if (thread->on_trial)
        *ARRAY_PUSH(&all->on_trial) = thread->files.tid;
    watched_settle_if_due(waits, thread, now);
}

/* Goes on with a round until it is complete or the time is up. Returns the time that it took. */
static uint64_t go_round(struct polling *all, struct round *round, uint64_t allowed_ns)
{
    uint64_t began_ns = clock_monotonic_ns(), now = began_ns;
    uint64_t end_ns = all->waits->sampler->drainer.end_ns;
    round->batches++;
    bool seldom = round->is_long || round->batches > 1 || round == &all->quiet;
    while (round->next < round->tids.count && now - began_ns < allowed_ns) {
        struct watched *thread = thread_table_find(&all->table, round->tids.items[round->next++]);
        if (thread)
            look_at(all, thread, seldom && all->table.threads.count > FEW_THREADS,
                    MIN(now, end_ns));
        now = clock_monotonic_ns();
    }
    if (round->next == round->tids.count)
        restart(all, round);
    return now - began_ns;
}

static void look(struct polling *all, uint64_t now)
{
    const int64_t batch_ns = BATCH_US * NS_PER_US;
    bool has_busy = all->busy.tids.count, is_crowd = all->table.threads.count > FEW_THREADS;
    int64_t busy_ns = (int64_t)go_round(all, &all->busy, is_crowd ? batch_ns / 2 : INT64_MAX);
    all->quiet_credit_ns =
        has_busy ? MIN(all->quiet_credit_ns + QUIET_TO_BUSY * busy_ns, batch_ns) : batch_ns;
    if (all->quiet_credit_ns > 0)
        all->quiet_credit_ns -=
            MIN((int64_t)go_round(all, &all->quiet, all->quiet_credit_ns), batch_ns);

    /* With waking up, draining and trials, which can cost more than the reading. */
    uint64_t own_ns = sampler_cpu_ns(), cost_ns = own_ns - MIN(all->accounted_ns, own_ns);
    all->accounted_ns = own_ns;
    all->look.cost_ns = cpu_share_smooth(all->look.cost_ns, cost_ns);
    /* A crowd is spread over the CPUs, so each of them bears only a part of the cost. */
    double part =
        (LOOK_PART - other_side_part(all)) * cpu_share_of(all->waits->sampler, is_crowd ? 2 : 1);
    if (all->advance_ns > 0 && is_crowd) {
        all->advance_ns -= (int64_t)cost_ns;
        part *= ADVANCE_SPEEDUP;
    }
    uint64_t pause_ns = cpu_share_pause_ns(&all->share, all->look.cost_ns, part);
    all->period_ns = MIN(MAX(pause_ns, SHORTEST_LOOK_US * NS_PER_US), LONGEST_LOOK_MS * NS_PER_MS);
    all->look.due_ns = now + about(all, all->period_ns);
    /* A look right at each boundary keeps the seconds apart, where looks are cheap enough. */
    uint64_t boundary_ns = clock_next_boundary(now, SETTLING_MS * NS_PER_MS);
    if (!is_crowd && all->period_ns < SETTLING_MS * NS_PER_MS / 4)
        all->look.due_ns = MIN(all->look.due_ns, boundary_ns);
    all->trial_ns = clock_monotonic_ns() + TRIAL_US * NS_PER_US;
}

static void hold_trials(struct polling *all)
{
    ARRAY_EACH (tid, &all->on_trial) {
        struct watched *thread = thread_table_find(&all->table, *tid);
        if (thread)
            watched_try(all->waits, thread);
    }
    all->on_trial.count = 0;
}

/* Attaching costs more than the samples do, and a running holder needs many of those. */
static uint64_t clock_burst_ns(const struct polling *all)
{
    if (!all->waits->sampler->request->kind->other_side)
        return BURST_US * NS_PER_US;
    bool floods = polling_load(all).switches_a_second * BURST_FOR_HOLDERS_US >
                  MOST_SWITCHES_FOR_HOLDERS * 1e6;
    return BURST_FOR_HOLDERS_US * NS_PER_US / (floods ? 2 : 1);
}

/* Only a sleep that lies within a burst shows its waker. */
static uint64_t burst_ns(const struct polling *all)
{
    /* A lock's total depends on which threads waited for a CPU, and such waits are long. */
    if (all->bursts.has_clock || (all->waits->with_cpu && !all->waits->wakes))
        return clock_burst_ns(all);
    if (!all->waits->wakes || polling_load(all).switches_a_second <= 0)
        return BURST_US * NS_PER_US;
    double length_us = SWITCHES_FOR_WAKERS * 1e6 / MAX(polling_load(all).switches_a_second, 1);
    return (uint64_t)MIN(MAX(length_us, BURST_US), LONGEST_BURST_US) * NS_PER_US;
}

static void run_bursts(struct polling *all)
{
    uint64_t began_ns = sampler_cpu_ns();
    if (!all->bursts.under_way) {
        bursts_begin(&all->bursts, &all->busy.tids, rand_r(&all->random), clock_burst_ns(all));
        all->burst.cost_ns = sampler_cpu_ns() - began_ns;
        all->burst.due_ns = clock_monotonic_ns() + burst_ns(all);
        return;
    }
    bursts_end(&all->bursts);
    all->burst.cost_ns += sampler_cpu_ns() - began_ns;
    all->accounted_ns += all->burst.cost_ns;
    uint64_t pause_ns = cpu_share_pause_ns(&all->share, all->burst.cost_ns,
                                           (BURST_PART + other_side_part(all)) *
                                               cpu_share_of(all->waits->sampler, 1));
    all->burst.due_ns =
        clock_monotonic_ns() + about(all, MAX(pause_ns, BURST_EVERY_MS * NS_PER_MS));
}

static void report_slowdown(struct polling *all, uint64_t now)
{
    struct waits *waits = all->waits;
    double seconds = (double)(now - all->reported_ns) / NS_PER_SECOND;
    uint64_t snapshots = waits->snapshots - all->reported_snapshots;
    /* Looks are the job's usual way where switches have no stacks. */
    if (waits->sampler->detached)
        sampler_report_slowdown(waits->sampler, polling_load(all).switches_a_second * seconds /
                                                    (double)MAX(snapshots, 1));
    all->reported_ns = now;
    all->reported_snapshots = waits->snapshots;
}

void polling_tick(struct polling *all, uint64_t now, uint64_t *next_ns)
{
    bool may_burst = all->waits->sampler->detached && all->busy.tids.count;
    cpu_share_review(&all->share, now);
    if (now >= all->trial_ns)
        hold_trials(all);
    if (now >= all->count.due_ns)
        count(all, now);
    if (now >= all->look.due_ns)
        look(all, now);
    if (now >= all->search.due_ns || all->table.lost_process) {
        search(all);
        enlist_new(all);
    }
    if ((may_burst || all->bursts.under_way) && now >= all->burst.due_ns)
        run_bursts(all);
    if (now >= all->reported_ns + REPORT_SECONDS * NS_PER_SECOND)
        report_slowdown(all, now);
    *next_ns = all->look.due_ns;
    if (may_burst || all->bursts.under_way)
        *next_ns = MIN(*next_ns, all->burst.due_ns);
    if (all->on_trial.count)
        *next_ns = MIN(*next_ns, all->trial_ns);
    bursts_note_tick(&all->bursts);
}

bool polling_sample(struct polling *all, const struct taken *taken)
{
    return bursts_sample(&all->bursts, taken);
}

void polling_record(struct polling *all, const struct ring_record *record, size_t ring)
{
    bursts_record(&all->bursts, record, ring);
}

void polling_end_burst(struct polling *all)
{
    bursts_end(&all->bursts);
}

const struct thread_table *polling_table(const struct polling *all)
{
    return &all->table;
}

struct waits_load polling_load(const struct polling *all)
{
    size_t measured = 0;
    double sum = 0;
    MAP_EACH (entry, &all->table.threads) {
        const struct watched *thread = entry->value.pointer;
        measured += thread->is_measured;
        sum += thread->switches_a_second;
    }
    size_t threads = all->table.threads.count;
    return (struct waits_load){ threads, sum * (double)threads / (double)MAX(measured, 1) };
}

struct polling *polling_begin(struct waits *waits, uint64_t now)
{
    struct polling *all = xmalloc(sizeof(*all));
    *all = (struct polling){ waits,
                             .table = { waits },
                             .share = { waits->sampler },
                             .random = now,
                             .advance_ns = ADVANCE_MS * NS_PER_MS,
                             .period_ns = SHORTEST_LOOK_US * NS_PER_US,
                             .bursts = { &all->table },
                             .reported_ns = now,
                             .reported_snapshots = waits->snapshots };
    waits->hurried = false;
    waits->spare_files = events_task_limit(THREAD_FILE_COUNT);
    proc_scan_search(&waits->proc_scan);
    thread_table_list(&all->table, now, false);
    enlist_new(all);
    all->accounted_ns = sampler_cpu_ns();
    return all;
}

void polling_end(struct polling *all, uint64_t end_ns)
{
    /* A last batch, which is a look at every thread unless there are many. */
    look(all, end_ns);
    thread_table_list(&all->table, end_ns, true);
    sampler_report_slowdown(all->waits->sampler, 1);
    bursts_release(&all->bursts);
    free(all->busy.tids.items);
    free(all->quiet.tids.items);
    free(all->on_trial.items);
    free(all);
}
