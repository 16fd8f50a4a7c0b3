#include "kinds/waits/following.h"

#include "base/clock.h"
#include "kinds/waits/blocked_stack.h"

#include <errno.h>
#include <signal.h>
#include <sys/param.h>

enum {
    SNAPSHOTS_AT_ONCE_MS = 4, /* before the rings are drained again */
    UNHURRIED_MS = 100,       /* that a thread may go without any stack */
    RETAKE_AFTER_MS = 2,
    RETAKE_EVERY_MS = 20,
    LISTING_MS = 200,
    SEARCH_ONE_IN = 100, /* of the time */
};

enum whereabouts {
    UNTOLD, /* no record has come since `since_ns` */
    ON_CPU,
    OFF_CPU,
    EXITED, /* events for each CPU still report its last switch */
};

/* The last part of a sleep, of which some may turn out to have been spent waiting for a CPU. */
struct ended_sleep {
    uint32_t kept;
    uint64_t from_ns, to_ns;
};

struct followed {
    pid_t pid, tid;
    enum whereabouts where;
    uint64_t since_ns, charged_ns;

    enum charge_reason reason;
    struct blocked_stack wait;
    struct blocked_stack leaving; /* sampled on its way out, before the switch's own record */
    struct blocked_stack
        snapshot; /* of the wait that it was in at `snapshot_ns`, ahead of the records */
    uint64_t snapshot_ns;
    bool seen_runnable;

    uint32_t running; /* its latest sample on a CPU */
    uint64_t ran_ns;  /* since that */

    ARRAY(struct ended_sleep) ended;
    bool knows_queued;
    uint64_t explained_ns; /* how much of its schedstat's time on run queues has been charged */
};

struct following {
    struct waits *waits;
    struct map threads; /* by tid */
    struct map listed;  /* the pids whose threads are all known */
    pid_list woken;     /* tids that have ended sleeps */
    uint64_t begin_ns, boundary_ns, listing_ns, search_ns, snapshots_ns;
};

static struct followed *add_thread(struct following *all, pid_t pid, pid_t tid, uint64_t time_ns)
{
    struct followed *thread = xmalloc(sizeof(*thread));
    *thread = (struct followed){ pid, tid, UNTOLD, time_ns, time_ns, .reason = CHARGE_RUNNABLE };
    map_set_pointer(&all->threads, tid, thread);
    return thread;
}

/* The kernel has no record of a wake-up, but it adds up each thread's time on run queues. What
 * preemptions do not explain of that is shared among the sleeps that have just ended. */
static void charge_ended(struct following *all, struct followed *thread)
{
    if (!thread->ended.count)
        return;
    AUTO(thread_files_close) struct thread_files files = { thread->pid, .tid = thread->tid };
    struct schedstat totals = { 0 };
    if (thread_files_schedstat(&files, &totals) && !thread->knows_queued) {
        thread->explained_ns = totals.queued_ns;
        thread->knows_queued = true;
    }
    size_t left = thread->ended.count;
    ARRAY_EACH (sleep, &thread->ended) {
        uint64_t unexplained_ns = totals.queued_ns - MIN(thread->explained_ns, totals.queued_ns);
        uint64_t even_ns = unexplained_ns / left--;
        uint64_t queued_ns = MIN(even_ns, sleep->to_ns - sleep->from_ns);
        uint64_t woken_ns = sleep->to_ns - queued_ns;
        thread->explained_ns += queued_ns;
        waits_charge(all->waits, sleep->kept, CHARGE_SLEEPING, sleep->from_ns, woken_ns,
                     woken_ns - sleep->from_ns);
        waits_charge(all->waits, sleep->kept, CHARGE_WOKEN, woken_ns, sleep->to_ns, queued_ns);
        waits_replace(all->waits, &sleep->kept, 0);
    }
    thread->ended.count = 0;
}

static void charge_all_ended(struct following *all)
{
    ARRAY_EACH (tid, &all->woken) {
        struct followed *thread = map_pointer(&all->threads, *tid);
        if (thread)
            charge_ended(all, thread);
    }
    all->woken.count = 0;
}

static void drop_snapshot(struct following *all, struct followed *thread)
{
    waits_replace(all->waits, &thread->snapshot.kept, 0);
    thread->snapshot_ns = 0;
}

/* No record of the thread came before `time_ns`, so a snapshot from before then is of this wait. */
static void adopt_snapshot(struct following *all, struct followed *thread, uint64_t time_ns)
{
    if (!thread->snapshot_ns || thread->snapshot_ns > time_ns)
        return;
    if (thread->where == UNTOLD || thread->reason == CHARGE_RUNNABLE)
        thread->reason = CHARGE_SLEEPING;
    thread->where = OFF_CPU;
    thread->snapshot.retakes = thread->wait.retakes;
    waits_replace(all->waits, &thread->wait.kept, 0);
    thread->wait = thread->snapshot;
    thread->snapshot.kept = 0;
    thread->snapshot_ns = 0;
}

static uint32_t stack_of_wait(struct following *all, struct followed *thread)
{
    if (!thread->wait.kept)
        thread->wait.kept = waits_keep_bare(all->waits, thread->pid, thread->tid,
                                            thread->reason != CHARGE_NEW_THREAD);
    return thread->wait.kept;
}

/* Accounts for the thread up to `time_ns`, but for a wait that is still too short to count. */
static void bring_up_to(struct following *all, struct followed *thread, uint64_t time_ns)
{
    adopt_snapshot(all, thread, time_ns);
    if (time_ns <= thread->charged_ns)
        return;
    uint64_t length_ns = time_ns - thread->charged_ns;
    if (thread->where == ON_CPU) {
        thread->ran_ns += length_ns;
        thread->charged_ns = time_ns;
    } else if (thread->where == OFF_CPU && time_ns - thread->since_ns >= all->waits->min_wait_ns) {
        /* What was put off until it grew long enough goes into the present second. */
        uint64_t from_ns = time_ns - MIN(length_ns, NS_PER_SECOND);
        waits_charge(all->waits, stack_of_wait(all, thread), thread->reason, from_ns, time_ns,
                     length_ns);
        thread->charged_ns = time_ns;
    }
}

static void move(struct following *all, struct followed *thread, enum whereabouts where,
                 uint64_t time_ns)
{
    drop_snapshot(all, thread);
    waits_replace(all->waits, &thread->wait.kept, 0);
    thread->wait = (struct blocked_stack){ 0 };
    thread->where = where;
    thread->since_ns = thread->charged_ns = MAX(time_ns, thread->charged_ns);
}

static void arrive(struct following *all, struct followed *thread, uint64_t time_ns)
{
    adopt_snapshot(all, thread, time_ns);
    if (thread->where == ON_CPU || thread->where == EXITED)
        return;
    thread->where = OFF_CPU;
    time_ns = MAX(time_ns, thread->charged_ns);
    if (thread->reason != CHARGE_SLEEPING) {
        thread->explained_ns += time_ns - thread->since_ns;
        bring_up_to(all, thread, time_ns);
    } else if (time_ns - thread->since_ns >= all->waits->min_wait_ns) {
        if (!thread->ended.count)
            *ARRAY_PUSH(&all->woken) = thread->tid;
        *ARRAY_PUSH(&thread->ended) =
            (struct ended_sleep){ stack_of_wait(all, thread), thread->charged_ns, time_ns };
        thread->wait.kept = 0;
    } else {
        /* Its delay must not be laid on a sleep that counts. */
        thread->knows_queued = false;
    }
    move(all, thread, ON_CPU, time_ns);
}

/* It has just caused a record, so it is running, whatever else was missed. */
static void find_running(struct following *all, struct followed *thread, uint64_t time_ns)
{
    if (thread->where == UNTOLD) {
        thread->where = ON_CPU;
        drop_snapshot(all, thread);
    }
    arrive(all, thread, time_ns);
    bring_up_to(all, thread, time_ns);
}

static void leave(struct following *all, struct followed *thread, const struct ring_record *record)
{
    find_running(all, thread, record->by.time_ns);
    /* One that was taken ahead of the records may be of this very wait, but is not needed. */
    move(all, thread, OFF_CPU, record->by.time_ns);
    bool preempted = record->header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    thread->reason = preempted ? CHARGE_PREEMPTED : CHARGE_SLEEPING;
    thread->wait = thread->leaving;
    thread->leaving = (struct blocked_stack){ 0 };
}

static void retire(struct following *all, struct followed *thread, uint64_t time_ns)
{
    struct waits *waits = all->waits;
    adopt_snapshot(all, thread, UINT64_MAX);
    if (thread->where == UNTOLD) {
        thread->where = thread->seen_runnable ? ON_CPU : OFF_CPU;
        thread->reason = CHARGE_SLEEPING;
    }
    bring_up_to(all, thread, time_ns);
    charge_ended(all, thread);
    if (waits->with_cpu && thread->ran_ns) {
        enum charge_reason reason = thread->running ? CHARGE_PLAIN : CHARGE_UNSAMPLED;
        if (!thread->running)
            thread->running = waits_keep_bare(waits, thread->pid, thread->tid, false);
        waits_charge(waits, thread->running, reason, time_ns, time_ns, thread->ran_ns);
    }
    thread->ran_ns = 0;
    waits_replace(waits, &thread->running, 0);
    waits_replace(waits, &thread->leaving.kept, 0);
    move(all, thread, EXITED, time_ns);
}

static void forget(struct following *all, pid_t tid, uint64_t time_ns)
{
    struct followed *thread = map_pointer(&all->threads, tid);
    if (!thread)
        return;
    retire(all, thread, time_ns);
    map_remove(&all->threads, tid);
    free(thread->ended.items);
    free(thread);
}

/* NULL if the job does not account for it. */
static struct followed *thread_of(struct following *all, pid_t pid, pid_t tid, uint64_t time_ns)
{
    struct followed *thread = map_pointer(&all->threads, tid);
    if (time_ns < all->begin_ns || !proc_scan_wants(&all->waits->proc_scan, pid, tid))
        return NULL;
    if (thread && thread->pid == pid)
        return thread->where == EXITED ? NULL : thread;
    forget(all, tid, time_ns);
    return add_thread(all, pid, tid, time_ns);
}

bool following_sample(struct following *all, const struct taken *taken)
{
    struct sample *sample = &taken->data->sample;
    struct followed *thread = thread_of(all, sample->pid, sample->tid, sample->time_ns);
    if (!thread)
        return false;
    find_running(all, thread, sample->time_ns);
    uint32_t kept = drainer_keep(&all->waits->sampler->drainer, sample);
    if (taken->event->at_switch) {
        sample->flags |= all->waits->switch_flags;
        waits_replace(all->waits, &thread->leaving.kept, 0);
        thread->leaving =
            (struct blocked_stack){ kept, taken->held ? SAMPLE_MAX_DEEP_BYTES : sample->stack_bytes,
                                    sample->user.value[REGISTER_SP], taken->held, 0 };
    } else {
        /* Not the clock's period, so that each thread's time adds up. */
        waits_replace(all->waits, &thread->running, kept);
        sample->weight = waits_round(all->waits, thread->ran_ns);
        thread->ran_ns = 0;
    }
    return true;
}

static void follow_fork(struct following *all, struct cursor body, uint64_t time_ns)
{
    pid_t pid = cursor_u32(&body);
    cursor_u32(&body); /* the parent */
    pid_t tid = cursor_u32(&body);
    forget(all, tid, time_ns);
    struct followed *thread = thread_of(all, pid, tid, time_ns);
    if (!thread)
        return;
    thread->where = OFF_CPU;
    thread->reason = CHARGE_NEW_THREAD;
    thread->knows_queued = true;
    if (pid == tid)
        map_set_number(&all->listed, pid, 1);
}

void following_record(struct following *all, const struct ring_record *record, struct cursor body)
{
    uint32_t type = record->header.type;
    uint64_t time_ns = record->by.time_ns;
    bool execs = type == PERF_RECORD_COMM && record->header.misc & PERF_RECORD_MISC_COMM_EXEC;
    bool switches = ring_is_switch(record);
    if (type == PERF_RECORD_FORK)
        follow_fork(all, body, time_ns);
    /* Whichever thread execs takes the first one's tid. */
    struct followed *thread = map_pointer(&all->threads, record->by.tid);
    if (execs && thread && thread->where == EXITED)
        forget(all, thread->tid, time_ns);
    thread = switches || execs || type == PERF_RECORD_EXIT
                 ? thread_of(all, record->by.pid, record->by.tid, time_ns)
                 : NULL;
    if (!thread)
        return;
    if (!switches)
        find_running(all, thread, time_ns);
    else if (record->header.misc & PERF_RECORD_MISC_SWITCH_OUT)
        leave(all, thread, record);
    else
        arrive(all, thread, time_ns);
    if (type == PERF_RECORD_EXIT)
        retire(all, thread, time_ns);
}

/* An exec by another thread, or a move to another cgroup, leaves no record. */
static bool has_vanished(const struct following *all, const struct followed *thread,
                         uint64_t time_ns)
{
    const struct proc_scan *proc_scan = &all->waits->proc_scan;
    if (!proc_scan_wants(proc_scan, thread->pid, thread->tid))
        return true;
    return thread->since_ns + NS_PER_SECOND < time_ns &&
           (thread->where == EXITED || proc_scan_has_left(proc_scan, thread->pid) ||
            (tgkill(thread->pid, thread->tid, 0) < 0 && errno == ESRCH));
}

static void close_second(struct following *all, uint64_t time_ns)
{
    pid_list vanished = { 0 };
    charge_all_ended(all);
    MAP_EACH (entry, &all->threads) {
        struct followed *thread = entry->value.pointer;
        bring_up_to(all, thread, time_ns);
        if (has_vanished(all, thread, time_ns))
            *ARRAY_PUSH(&vanished) = thread->tid;
    }
    ARRAY_EACH (tid, &vanished)
        forget(all, *tid, time_ns - 1);
    free(vanished.items);
}

void following_advance(struct following *all, uint64_t time_ns)
{
    while (time_ns >= all->boundary_ns) {
        close_second(all, all->boundary_ns);
        all->boundary_ns = clock_next_boundary(all->boundary_ns, NS_PER_SECOND);
    }
}

/* Threads that were there before their events, and may never cause a record. */
static void list_threads(struct following *all, uint64_t time_ns)
{
    struct map listed = { 0 };
    pid_list tids = { 0 };
    MAP_EACH (entry, &all->waits->sampler->tracker->processes) {
        pid_t pid = entry->key;
        tids.count = 0;
        if (!map_number(&all->listed, pid))
            proc_scan_threads(&all->waits->proc_scan, pid, &tids);
        if (tids.count || map_number(&all->listed, pid))
            map_set_number(&listed, pid, 1);
        ARRAY_EACH (tid, &tids)
            if (!map_pointer(&all->threads, *tid))
                add_thread(all, pid, *tid, time_ns);
    }
    free(tids.items);
    map_release(&all->listed);
    all->listed = listed;
}

static bool needs_snapshot(const struct following *all, const struct followed *thread, uint64_t now)
{
    if (thread->snapshot_ns)
        return false;
    if (thread->where == UNTOLD)
        return !thread->seen_runnable;
    return thread->where == OFF_CPU && thread->reason == CHARGE_SLEEPING &&
           thread->since_ns + RETAKE_AFTER_MS * NS_PER_MS < now &&
           blocked_stack_falls_short(all->waits, &thread->wait, thread->pid, thread->tid);
}

static void take_snapshot(struct following *all, struct followed *thread)
{
    AUTO(thread_files_close) struct thread_files files = { thread->pid, .tid = thread->tid };
    struct schedstat totals;
    enum sighting sighting =
        thread_files_schedstat(&files, &totals)
            ? blocked_stack_take(all->waits, &files, &totals, &thread->snapshot)
            : SEEN_GONE;
    thread->wait.retakes++;
    if (sighting == SEEN_BLOCKED)
        thread->snapshot_ns = clock_monotonic_ns();
    if (thread->where != UNTOLD)
        return;
    if (sighting == SEEN_GONE) {
        thread->where = EXITED;
        return;
    }
    thread->seen_runnable = sighting != SEEN_BLOCKED;
    thread->knows_queued = true;
    thread->explained_ns = totals.queued_ns;
}

/* Returns false if there are more to take. */
static bool take_snapshots(struct following *all, enum whereabouts where, uint64_t now)
{
    uint64_t drained_ns = all->waits->sampler->drainer.drained_ns;
    MAP_EACH (entry, &all->threads) {
        struct followed *thread = entry->value.pointer;
        adopt_snapshot(all, thread, drained_ns);
        all->waits->hurried = where == UNTOLD && thread->since_ns + UNHURRIED_MS * NS_PER_MS < now;
        if (thread->where != where || !needs_snapshot(all, thread, now))
            continue;
        take_snapshot(all, thread);
        if (clock_monotonic_ns() - now > SNAPSHOTS_AT_ONCE_MS * NS_PER_MS)
            return false;
    }
    return true;
}

void following_tick(struct following *all, uint64_t now, uint64_t *next_ns)
{
    charge_all_ended(all);
    if (now >= all->search_ns) {
        proc_scan_search(&all->waits->proc_scan);
        all->search_ns = now + MAX((clock_monotonic_ns() - now) * SEARCH_ONE_IN, NS_PER_SECOND);
    }
    if (now >= all->listing_ns) {
        list_threads(all, all->listing_ns ? now : all->begin_ns);
        all->listing_ns = now + LISTING_MS * NS_PER_MS;
    }
    now = clock_monotonic_ns();
    if (now >= all->snapshots_ns) {
        bool done = take_snapshots(all, UNTOLD, now) && take_snapshots(all, OFF_CPU, now);
        all->snapshots_ns = done ? now + RETAKE_EVERY_MS * NS_PER_MS : 0;
    }
    /* Waking at the boundary keeps the records and the scheduler's totals in step there. */
    *next_ns = all->snapshots_ns ? all->boundary_ns : now;
}

size_t following_thread_count(const struct following *all)
{
    return all->threads.count;
}

struct following *following_begin(struct waits *waits, uint64_t now)
{
    struct following *all = xmalloc(sizeof(*all));
    *all = (struct following){ waits, .begin_ns = now,
                               .boundary_ns = clock_next_boundary(now, NS_PER_SECOND) };
    /* Before any record is handled, so that every thread's time starts now. */
    following_tick(all, now, &(uint64_t){ 0 });
    return all;
}

void following_end(struct following *all, uint64_t end_ns)
{
    following_advance(all, end_ns);
    MAP_EACH (entry, &all->threads) {
        struct followed *thread = entry->value.pointer;
        retire(all, thread, end_ns);
        free(thread->ended.items);
        free(thread);
    }
    map_release(&all->threads);
    map_release(&all->listed);
    free(all->woken.items);
    free(all);
}
