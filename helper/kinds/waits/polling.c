#include "kinds/waits/polling.h"

#include "base/clock.h"
#include "kinds/waits/watched.h"

#include <sched.h>
#include <sys/param.h>

enum {
    /* The shares of one CPU's time that looks, bursts and searches may take. */
    LOOK_ONE_IN = 50,
    BURST_ONE_IN = 150,
    SEARCH_ONE_IN = 150,

    USUAL_COST_US = 100,
    SHORTEST_LOOK_US = 1000,
    UNHURRIED_MS = 10, /* of a look */
    SETTLING_MS = 200,
    SHORTEST_SEARCH_MS = 50,

    BURST_US = 2000,
    BURST_EVERY_MS = 50,
    BURST_SAMPLES = 24, /* of a thread */
    BURST_EVENTS = 256,
    BURST_CLOCK_US = 250,
    COLD_SAMPLES = 2, /* the first of a burst */
    WAKE_US = 20,     /* around a tick, in which the collector has a CPU too */
};

struct polling {
    struct waits *waits;
    struct map threads; /* by tid */
    size_t most_open;   /* threads whose files are kept open */
    uint64_t arrivals;
    uint64_t settled_ns, boundary_ns, look_ns, search_ns;
    uint64_t cost_ns; /* of a look at all threads, on average */
    uint64_t search_cost_ns;
    uint64_t accounted_ns; /* of the sampler's own CPU time */
    unsigned random;
    pid_list on_trial;
    uint64_t trial_ns;

    uint64_t burst_ns; /* when to begin or end one */
    bool bursting, burst_has_clock;
    uint64_t burst_cost_ns;
    uint64_t woke_ns, slept_ns; /* around the last tick, on `own_cpu` */
    int own_cpu;
    uint64_t *sampling_ns; /* by ring: the time that taking samples has cost its CPU */
};

static uint64_t own_time_ns(void)
{
    return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

/* One costly round, such as the first, must not put off the next ones for long. */
static uint64_t smooth(uint64_t average_ns, uint64_t cost_ns)
{
    return (average_ns + MIN(cost_ns, 3 * average_ns + USUAL_COST_US * NS_PER_US)) / 2;
}

/* Between a half and one and a half of it, so as not to keep step with the target. */
static uint64_t about(struct polling *all, uint64_t ns)
{
    return ns / 2 + ns * (rand_r(&all->random) % 1024) / 1024;
}

static struct watched *watch(struct polling *all, pid_t pid, pid_t tid, uint64_t now)
{
    struct watched *thread = map_pointer(&all->threads, tid);
    if (thread || !proc_scan_wants(&all->waits->proc_scan, pid, tid))
        return thread && thread->files.pid == pid ? thread : NULL;
    thread = watched_new(pid, tid, now);
    if (thread)
        map_set_pointer(&all->threads, tid, thread);
    return thread;
}

static void search(struct polling *all, uint64_t now)
{
    struct proc_scan *proc_scan = &all->waits->proc_scan;
    const struct sampler *sampler = proc_scan->sampler;
    uint64_t before_ns = own_time_ns();
    proc_scan_search(proc_scan);
    pid_list pids = { 0 }, tids = { 0 };
    MAP_EACH (entry, &sampler->tracker->processes)
        *ARRAY_PUSH(&pids) = entry->key;
    ARRAY_EACH (pid, &pids) {
        tids.count = 0;
        proc_scan_threads(proc_scan, *pid, &tids);
        bool has_run = false;
        ARRAY_EACH (tid, &tids) {
            const struct watched *thread = watch(all, *pid, *tid, now);
            has_run |=
                thread && (thread->has_run || thread->totals.ran_ns != thread->settled.ran_ns);
        }
        if (has_run && sampler->detached)
            proc_scan_review(proc_scan, *pid);
    }
    free(pids.items);
    free(tids.items);
    uint64_t cost_ns = own_time_ns() - before_ns;
    all->accounted_ns += cost_ns;
    all->search_cost_ns = smooth(all->search_cost_ns, cost_ns);
    all->search_ns = now + MAX(all->search_cost_ns * SEARCH_ONE_IN, SHORTEST_SEARCH_MS * NS_PER_MS);
}

static void forget(struct polling *all, pid_t tid, uint64_t now)
{
    struct watched *thread = map_remove(&all->threads, tid);
    watched_settle(all->waits, thread, all->settled_ns, MIN(now, all->boundary_ns), true);
    watched_free(all->waits, thread);
}

static void look(struct polling *all, uint64_t now)
{
    struct waits *waits = all->waits;
    pid_list gone = { 0 };
    MAP_EACH (entry, &all->threads) {
        struct watched *thread = entry->value.pointer;
        pid_t pid = thread->files.pid, tid = thread->files.tid;
        uint64_t arrivals = thread->totals.arrivals;
        waits->hurried = clock_monotonic_ns() - now > UNHURRIED_MS * NS_PER_MS;
        bool wanted = proc_scan_wants(&waits->proc_scan, pid, tid) &&
                      !proc_scan_has_left(&waits->proc_scan, pid);
        bool alive = !wanted || watched_look(waits, thread, now);
        all->arrivals += thread->totals.arrivals - arrivals;
        if (thread->on_trial)
            *ARRAY_PUSH(&all->on_trial) = tid;
        if (!alive && waits->sampler->detached)
            proc_scan_bury(&waits->proc_scan, pid, tid);
        if (!alive || !wanted)
            *ARRAY_PUSH(&gone) = tid;
        if (all->threads.count > all->most_open)
            thread_files_close(&thread->files);
    }
    ARRAY_EACH (tid, &gone)
        forget(all, *tid, now);
    free(gone.items);
}

static void hold_trials(struct polling *all)
{
    ARRAY_EACH (tid, &all->on_trial) {
        struct watched *thread = map_pointer(&all->threads, *tid);
        if (thread)
            watched_try(all->waits, thread);
    }
    all->on_trial.count = 0;
}

static void settle(struct polling *all, uint64_t now)
{
    struct sampler *sampler = all->waits->sampler;
    MAP_EACH (entry, &all->threads) {
        struct watched *thread = entry->value.pointer;
        /* It may have renamed itself unheard. */
        if (sampler->detached && thread->totals.ran_ns != thread->settled.ran_ns)
            threads_forget(&sampler->tracker->threads, thread->files.tid);
        watched_settle(all->waits, thread, all->settled_ns, all->boundary_ns, false);
    }
    all->boundary_ns = clock_next_boundary(now, SETTLING_MS * NS_PER_MS);
    all->settled_ns = all->boundary_ns - SETTLING_MS * NS_PER_MS;
}

/* Its process may have run a program that the job's owner may not read, with no event to tell. */
static bool may_sample(struct polling *all, const struct watched *thread)
{
    return proc_scan_memory(&all->waits->proc_scan, thread->files.pid) >= 0 ||
           !all->waits->sampler->arguments->restricted;
}

static void attach_burst(struct polling *all, struct watched *thread)
{
    struct events *events = all->waits->sampler->events;
    struct schedstat ignored;
    thread->has_run = false;
    thread->burst_samples = 0;
    if (!may_sample(all, thread))
        return;
    AUTO(error_free)
    struct error *err = events_attach_thread(events, EVENT_SAMPLES, thread->files.tid);
    /* Events are opened by number, which may have passed to another thread. */
    if (!err && (!thread_files_schedstat(&thread->files, &ignored) || !may_sample(all, thread)))
        events_undo_attach(events);
}

static void begin_burst(struct polling *all)
{
    struct waits *waits = all->waits;
    struct sampler *sampler = waits->sampler;
    /* In turns, as the clock would mostly find the cost of sampling switches. */
    all->burst_has_clock = !waits->samples_switches || (waits->with_cpu && !all->burst_has_clock);
    struct event_source source =
        all->burst_has_clock ? source_cpu_clock(BURST_CLOCK_US * NS_PER_US) : source_switches();
    source.limit = BURST_SAMPLES;
    source.both_modes = source.switches = true;
    struct event_plan own_plan = sampler->plan;
    bool was_held = sampler->events->held;
    sampler->events->held = sampler->drainer.holders;
    sampler->plan.source_count = 0;
    sampler->plan.inherit = sampler->plan.from_exec = false;
    plan_add(&sampler->plan, source);

    ARRAY(struct watched *) busy = { 0 };
    MAP_EACH (entry, &all->threads)
        if (((struct watched *)entry->value.pointer)->has_run)
            *ARRAY_PUSH(&busy) = entry->value.pointer;
    size_t most = MAX(BURST_EVENTS / sampler->cpus.count, 2), first = rand_r(&all->random);
    for (size_t i = 0; i < MIN(busy.count, most); i++)
        attach_burst(all, busy.items[(first + i) % busy.count]);
    free(busy.items);
    sampler->plan = own_plan;
    sampler->events->held = was_held;
    all->bursting = true;
}

static void add_burst_wait(struct polling *all, struct watched *thread, uint64_t time_ns)
{
    struct waits *waits = all->waits;
    uint64_t length_ns = time_ns - MIN(thread->left_ns, time_ns);
    /* A look misses only the last moments of a sleep, however long that is. */
    uint64_t weight =
        thread->preempted ? length_ns : MIN(length_ns, watched_blind_ns(waits, thread));
    pool_add(waits, &thread->switched,
             (struct candidate){ thread->leaving, weight, length_ns, thread->preempted });
    thread->leaving = 0;
    thread->left_ns = 0;
}

void polling_end_burst(struct polling *all)
{
    if (!all->bursting)
        return;
    uint64_t now = clock_monotonic_ns();
    sampler_detach(all->waits->sampler);
    all->bursting = false;
    MAP_EACH (entry, &all->threads) {
        struct watched *thread = entry->value.pointer;
        if (thread->leaving && thread->left_ns)
            add_burst_wait(all, thread, now);
        waits_replace(all->waits, &thread->leaving, 0);
    }
}

static void run_bursts(struct polling *all)
{
    uint64_t before_ns = own_time_ns();
    if (!all->bursting) {
        begin_burst(all);
        all->burst_cost_ns = own_time_ns() - before_ns;
        all->burst_ns = clock_monotonic_ns() + BURST_US * NS_PER_US;
        return;
    }
    polling_end_burst(all);
    all->burst_cost_ns += own_time_ns() - before_ns;
    all->accounted_ns += all->burst_cost_ns;
    all->burst_ns = clock_monotonic_ns() +
                    about(all, MAX(all->burst_cost_ns * BURST_ONE_IN, BURST_EVERY_MS * NS_PER_MS));
}

bool polling_sample(struct polling *all, const struct taken *taken)
{
    struct waits *waits = all->waits;
    struct sample *sample = &taken->data->sample;
    struct watched *thread = watch(all, sample->pid, sample->tid, sample->time_ns);
    if (!thread)
        return false;
    if (!taken->event->at_switch) {
        pool_add(waits, &thread->running,
                 (struct candidate){ drainer_keep(&waits->sampler->drainer, sample), 1, 0, false });
        return true;
    }
    /* An event that has had its last sample no longer reports the thread's return. */
    bool usable = all->bursting && ++thread->burst_samples < BURST_SAMPLES;
    waits_replace(waits, &thread->leaving,
                  usable ? drainer_keep(&waits->sampler->drainer, sample) : 0);
    thread->left_ns = 0;
    thread->sampled_ns = sample->time_ns;
    return usable;
}

/* Whether the collector lengthened the wait by much more than a hasty thread's waits last. */
static bool is_spoilt(const struct polling *all, const struct watched *thread, uint64_t end_ns,
                      size_t ring)
{
    bool displaced = all->waits->sampler->cpus.items[ring].number == all->own_cpu &&
                     thread->left_ns < all->slept_ns && end_ns > all->woke_ns;
    return thread->is_hasty && (displaced || thread->burst_samples <= COLD_SAMPLES);
}

void polling_record(struct polling *all, const struct ring_record *record, size_t ring)
{
    uint64_t time_ns = record->by.time_ns;
    if (!ring_is_switch(record))
        return;
    struct watched *thread = watch(all, record->by.pid, record->by.tid, time_ns);
    if (!thread)
        return;
    if (record->header.misc & PERF_RECORD_MISC_SWITCH_OUT) {
        all->sampling_ns[ring] +=
            thread->sampled_ns ? time_ns - MIN(thread->sampled_ns, time_ns) : 0;
        thread->sampled_ns = 0;
        thread->left_ns = time_ns;
        thread->left_ring = ring;
        thread->sampling_ns = all->sampling_ns[ring];
        thread->preempted = record->header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    } else if (thread->leaving && is_spoilt(all, thread, time_ns, ring)) {
        waits_replace(all->waits, &thread->leaving, 0);
    } else if (thread->leaving && thread->left_ns) {
        /* The samples of the threads that had its CPU meanwhile can take as long as their work. */
        add_burst_wait(all, thread,
                       time_ns - (ring == thread->left_ring
                                      ? all->sampling_ns[ring] - thread->sampling_ns
                                      : 0));
    }
}

void polling_tick(struct polling *all, uint64_t now, uint64_t *next_ns)
{
    struct waits *waits = all->waits;
    bool detached = waits->sampler->detached;
    if (now >= all->trial_ns)
        hold_trials(all);
    if (now >= all->look_ns || now >= all->boundary_ns) {
        look(all, now);
        /* With waking up, draining and trials, which cost more than the reading. */
        uint64_t own_ns = own_time_ns();
        all->cost_ns = smooth(all->cost_ns, own_ns - MIN(all->accounted_ns, own_ns));
        all->accounted_ns = own_ns;
        waits->look_ns = MAX(all->cost_ns * LOOK_ONE_IN, SHORTEST_LOOK_US * NS_PER_US);
        all->look_ns = now + about(all, waits->look_ns);
        all->trial_ns = clock_monotonic_ns() + TRIAL_US * NS_PER_US;
    }
    if (now >= all->boundary_ns)
        settle(all, now);
    if (now >= all->search_ns)
        search(all, now);
    if (detached && now >= all->burst_ns)
        run_bursts(all);
    *next_ns = MIN(MIN(all->look_ns, all->boundary_ns), detached ? all->burst_ns : UINT64_MAX);
    all->own_cpu = sched_getcpu();
    all->woke_ns = waits->sampler->drainer.drained_ns - WAKE_US * NS_PER_US;
    all->slept_ns = clock_monotonic_ns() + WAKE_US * NS_PER_US;
    if (all->on_trial.count)
        *next_ns = MIN(*next_ns, all->trial_ns);
}

uint64_t polling_arrivals(const struct polling *all)
{
    return all->arrivals;
}

struct polling *polling_begin(struct waits *waits, uint64_t now)
{
    struct polling *all = xmalloc(sizeof(*all));
    *all = (struct polling){ waits, .most_open = events_task_limit(THREAD_FILE_COUNT),
                             .settled_ns = now,
                             .boundary_ns = clock_next_boundary(now, SETTLING_MS * NS_PER_MS),
                             .random = now };
    all->sampling_ns = xcalloc(waits->sampler->cpus.count, sizeof(*all->sampling_ns));
    waits->look_ns = SHORTEST_LOOK_US * NS_PER_US;
    all->accounted_ns = own_time_ns();
    search(all, now);
    return all;
}

void polling_end(struct polling *all, uint64_t end_ns)
{
    look(all, end_ns);
    MAP_EACH (entry, &all->threads) {
        watched_settle(all->waits, entry->value.pointer, all->settled_ns,
                       MIN(end_ns, all->boundary_ns), true);
        watched_free(all->waits, entry->value.pointer);
    }
    map_release(&all->threads);
    free(all->sampling_ns);
    free(all->on_trial.items);
    free(all);
}
