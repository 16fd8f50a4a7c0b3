#include "kinds/waits/watched.h"

#include "base/clock.h"

#include <sys/param.h>

enum {
    /* How much time may wait for a stack before it is shown without one. */
    MOST_OWED_MS = 400,
    /* A thread that runs this long at a time is as likely to have been preempted as woken. */
    LONG_RUN_US = 1000,
    HASTY_US = 250, /* from one switch to the next */
    TIMER_SLACK_US = 60,
    SCHEDULER_TICK_MS = 10, /* at most */
    /* With fewer looks than this between two settlings, they cannot check the scheduler's totals.
     */
    MANY_LOOKS = 4,
    PROMPT_MS = 20, /* after a boundary */
    RENAME_AFTER_LOOKS = 20,
    BUSY_SWITCHES_A_SECOND = 100,
    BUSY_PERCENT = 2,
};

struct watched *watched_new(struct waits *waits, pid_t pid, pid_t tid, uint64_t since_ns,
                            uint64_t most_age_ns)
{
    AUTO(free) struct watched *thread = xmalloc(sizeof(*thread));
    *thread = (struct watched){ { pid, .tid = tid },
                                .looked_ns = since_ns,
                                .settled_ns = since_ns,
                                .named_ns = since_ns,
                                .has_run = true };
    bool alive = thread_files_schedstat(&thread->files, &thread->totals);
    if (thread->totals.ran_ns + thread->totals.queued_ns < most_age_ns)
        thread->totals = (struct schedstat){ 0 };
    thread->settled = thread->totals;
    thread->keeps_files = alive && waits->spare_files;
    waits->spare_files -= thread->keeps_files;
    if (!thread->keeps_files)
        thread_files_close(&thread->files);
    return alive ? take(&thread) : NULL;
}

void watched_free(struct waits *waits, struct watched *thread)
{
    thread_files_close(&thread->files);
    waits->spare_files += thread->keeps_files;
    waits_replace(waits, &thread->sleep.kept, 0);
    waits_replace(waits, &thread->leaving, 0);
    pool_release(waits, &thread->seen);
    pool_release(waits, &thread->switched);
    pool_release(waits, &thread->running);
    free(thread);
}

/* A sleep that only one look found has a length of 0, until settling estimates it. */
static void end_sleep(struct waits *waits, struct watched *thread, uint64_t now)
{
    if (!thread->asleep)
        return;
    uint64_t length_ns =
        thread->sleep_looks > 1 ? (thread->looked_ns + now) / 2 - thread->sleep_since_ns : 0;
    if (length_ns >= waits->min_wait_ns)
        waits_charge(waits, thread->sleep.kept, CHARGE_SLEEPING, thread->settled_ns,
                     thread->settled_ns, thread->sleep_put_off_ns);
    pool_add(waits, &thread->seen,
             (struct candidate){ thread->sleep.kept, thread->sleep_seen_ns, length_ns, false });
    thread->sleep = (struct blocked_stack){ 0 };
    thread->asleep = false;
    thread->sleep_seen_ns = thread->sleep_put_off_ns = thread->sleep_looks = 0;
}

void watched_try(struct waits *waits, struct watched *thread)
{
    struct schedstat totals;
    if (thread->on_trial && (!thread_files_schedstat(&thread->files, &totals) ||
                             totals.arrivals != thread->totals.arrivals)) {
        waits_replace(waits, &thread->sleep.kept, 0);
        thread->fleeting_ns += thread->sleep_seen_ns;
        thread->sleep_seen_ns = thread->sleep_put_off_ns = thread->sleep_looks = 0;
        thread->asleep = false;
    }
    thread->on_trial = false;
    if (!thread->keeps_files)
        thread_files_close(&thread->files);
}

uint64_t watched_blind_ns(const struct waits *waits, const struct watched *thread)
{
    return waits->snapshot_ns + (thread->is_hasty ? (TRIAL_US + TIMER_SLACK_US) * NS_PER_US : 0);
}

/* A look stands for the time since the last. One that was kept waiting says little about all the
 * sleeps in between, which then go with those that were too brief. */
static uint64_t weigh_look(const struct waits *waits, struct watched *thread,
                           const struct schedstat *before, uint64_t gap_ns)
{
    if (gap_ns <= 3 * waits->look_ns || thread->totals.arrivals - before->arrivals < 2)
        return gap_ns;
    uint64_t awake_ns =
        thread->totals.ran_ns - before->ran_ns + thread->totals.queued_ns - before->queued_ns;
    thread->fleeting_ns += gap_ns - MIN(gap_ns, awake_ns + waits->look_ns);
    return waits->look_ns;
}

static void retake(struct waits *waits, struct watched *thread)
{
    struct blocked_stack better;
    uint8_t retakes = ++thread->sleep.retakes;
    if (blocked_stack_take(waits, &thread->files, &thread->totals, &better) != SEEN_BLOCKED)
        return;
    waits_replace(waits, &thread->sleep.kept, 0);
    thread->sleep = better;
    thread->sleep.retakes = retakes;
}

/* On a busy host that may be long after `end_ns`, where the thread's time ends. */
static bool read_totals(struct watched *thread, uint64_t end_ns)
{
    if (!thread_files_schedstat(&thread->files, &thread->totals))
        return false;
    uint64_t now = clock_monotonic_ns();
    thread->overrun_ns = now - MIN(end_ns, now);
    return true;
}

static bool look(struct waits *waits, struct watched *thread, uint64_t now)
{
    struct schedstat before = thread->totals;
    if (!read_totals(thread, waits->sampler->drainer.end_ns))
        return false;
    bool moved = thread->totals.arrivals != before.arrivals;
    thread->has_run |= moved || thread->totals.ran_ns != before.ran_ns;
    uint64_t gap_ns = now - MIN(thread->looked_ns, now),
             weight_ns = weigh_look(waits, thread, &before, gap_ns);
    /* Where looks are far apart, the last one says as much of the time between as this one. */
    if (moved && thread->asleep && !thread->looks &&
        gap_ns >= SETTLING_MS * NS_PER_MS / MANY_LOOKS) {
        thread->sleep_seen_ns += weight_ns / 2;
        weight_ns -= weight_ns / 2;
    }
    if (moved) {
        end_sleep(waits, thread, now);
        thread->is_hasty =
            (thread->totals.arrivals - before.arrivals - 1) * HASTY_US * NS_PER_US > gap_ns;
    }

    enum sighting sighting = SEEN_BLOCKED;
    if (!thread->asleep) {
        sighting = blocked_stack_take(waits, &thread->files, &thread->totals, &thread->sleep);
        thread->asleep = sighting == SEEN_BLOCKED;
        thread->on_trial = thread->asleep && thread->is_hasty;
        thread->sleep_since_ns = now - weight_ns / 2;
    } else if (thread->sleep_looks >> thread->sleep.retakes > 1 &&
               blocked_stack_falls_short(waits, &thread->sleep, thread->files.pid,
                                         thread->files.tid)) {
        retake(waits, thread);
    }
    if (sighting == SEEN_GONE)
        return false;
    thread->sleep_looks += thread->asleep;
    thread->sleep_seen_ns += thread->asleep ? weight_ns : 0;
    thread->fleeting_ns += sighting == SEEN_FLEETING ? weight_ns : 0;
    thread->looked_ns = MAX(thread->looked_ns, now);
    thread->looks++;
    thread->was_looked_at = true;
    return true;
}

bool watched_look(struct waits *waits, struct watched *thread, uint64_t now)
{
    watched_try(waits, thread);
    if (!look(waits, thread, now))
        thread->gone_ns = now;
    if (!thread->keeps_files)
        thread_files_close(&thread->files);
    return !thread->gone_ns;
}

/* Charges what has waited long enough to a stack of the thread's names alone. */
static bool give_up_on(struct waits *waits, const struct watched *thread, struct portion portion,
                       bool last)
{
    if (!portion.amount_ns || (!last && portion.amount_ns < MOST_OWED_MS * NS_PER_MS))
        return false;
    if (waits->min_wait_ns)
        return true;
    enum charge_reason reason = portion.reason == CHARGE_PLAIN ? CHARGE_UNSAMPLED
                                : thread->was_looked_at        ? portion.reason
                                                               : CHARGE_STACKLESS;
    uint32_t bare =
        waits_keep_bare(waits, thread->files.pid, thread->files.tid, reason == portion.reason);
    waits_spread(waits, bare, reason, portion.from_ns, portion.to_ns, portion.amount_ns);
    waits_replace(waits, &bare, 0);
    return true;
}

/* The sleeps that one look found are taken to be as long as the thread's brief ones are on average.
 */
static uint64_t weigh_seen(struct watched *thread, uint64_t arrivals)
{
    uint64_t all_ns = 0, brief_ns = thread->fleeting_ns;
    ARRAY_EACH (sleep, &thread->seen.candidates) {
        all_ns += sleep->weight;
        brief_ns += sleep->length_ns ? 0 : sleep->weight;
    }
    ARRAY_EACH (sleep, &thread->seen.candidates)
        if (!sleep->length_ns)
            sleep->length_ns = brief_ns / MAX(arrivals, 1);
    return all_ns;
}

static void charge_present_sleep(struct waits *waits, struct watched *thread,
                                 struct portion portion, uint64_t usual_length_ns)
{
    thread->sleep_put_off_ns += portion.amount_ns;
    uint64_t length_ns =
        thread->sleep_looks > 1 ? thread->looked_ns - thread->sleep_since_ns : usual_length_ns;
    if (length_ns < waits->min_wait_ns)
        return;
    (thread->sleep_looks > 1 ? waits_charge : waits_spread)(
        waits, thread->sleep.kept, CHARGE_SLEEPING,
        MIN(MAX(portion.from_ns, thread->sleep_since_ns), portion.to_ns), portion.to_ns,
        thread->sleep_put_off_ns);
    thread->sleep_put_off_ns = 0;
}

static void settle_sleep(struct waits *waits, struct watched *thread, struct portion portion,
                         uint64_t arrivals, uint64_t lag_ns, bool last)
{
    bool seldom = thread->looks < MANY_LOOKS;
    uint64_t ended_ns = weigh_seen(thread, arrivals);
    uint64_t found_ns = ended_ns + thread->sleep_seen_ns + thread->fleeting_ns;
    /* The totals lag while it is runnable, and lack what a hypervisor or interrupts took: neither
     * must pass for sleep. */
    uint64_t slept_ns = MAX(thread->slept_ns, 0);
    uint64_t credible_ns = found_ns + found_ns / 4 + arrivals * waits->look_ns / 8;
    if (found_ns)
        credible_ns += 2 * waits->look_ns;
    if (seldom && (found_ns || !thread->was_looked_at))
        slept_ns -= last && !thread->was_looked_at ? 0 : MIN(lag_ns, slept_ns);
    else
        slept_ns = MIN(slept_ns, arrivals || thread->asleep ? credible_ns : 0);
    /* A look can take a brief sleep for none, but does not miss a long one. */
    if (thread->fleeting_ns && slept_ns > found_ns) {
        thread->fleeting_ns += slept_ns - found_ns;
        found_ns = slept_ns;
    }

    portion.amount_ns =
        found_ns ? (unsigned __int128)slept_ns * thread->sleep_seen_ns / found_ns : 0;
    charge_present_sleep(waits, thread, portion, seldom ? slept_ns / MAX(arrivals, 1) : 0);
    uint64_t rest_ns = slept_ns - portion.amount_ns;
    portion.amount_ns =
        ended_ns ? (unsigned __int128)rest_ns * ended_ns / (ended_ns + thread->fleeting_ns) : 0;
    pool_share(waits, &thread->seen, portion);
    portion.amount_ns = rest_ns - portion.amount_ns + thread->unseen_ns;

    if (arrivals)
        pool_calibrate(&thread->switched, (portion.amount_ns + thread->queued_ns) / arrivals);
    /* Failing a burst, a few fleeting looks most likely caught the ends of longer sleeps. */
    bool placed = pool_share(waits, &thread->switched, portion) ||
                  (thread->fleeting_ns < ended_ns && pool_share(waits, &thread->seen, portion)) ||
                  give_up_on(waits, thread, portion, last);
    thread->unseen_ns = placed ? 0 : portion.amount_ns;
    thread->slept_ns -= (int64_t)slept_ns;
}

static void settle_queued(struct waits *waits, struct watched *thread, struct portion portion,
                          uint64_t run_ns, bool last)
{
    portion.reason = CHARGE_RUNNABLE;
    portion.amount_ns = thread->queued_ns;
    if (!portion.amount_ns || pool_share(waits, &thread->switched, portion)) {
        thread->queued_ns = 0;
        return;
    }
    uint64_t woken_ns = (unsigned __int128)thread->queued_ns * LONG_RUN_US * NS_PER_US /
                        (run_ns + LONG_RUN_US * NS_PER_US);
    portion.amount_ns = thread->running.candidates.count ? woken_ns : thread->queued_ns;
    if (pool_share(waits, &thread->seen, portion))
        thread->queued_ns -= portion.amount_ns;
    portion.amount_ns = thread->queued_ns;
    bool shared = pool_share(waits, &thread->running, portion);
    if (!shared && last && thread->asleep && !thread->is_busy && !waits->min_wait_ns)
        waits_charge(waits, thread->sleep.kept, CHARGE_RUNNABLE, portion.from_ns, portion.to_ns,
                     portion.amount_ns);
    else if (!shared && !give_up_on(waits, thread, portion, last))
        return;
    thread->queued_ns = 0;
}

static void measure(struct watched *thread, struct schedstat added)
{
    double span_ns = (double)(thread->looked_ns - thread->settled_ns);
    if (span_ns < PROMPT_MS * NS_PER_MS)
        return;
    thread->is_measured = true;
    thread->switches_a_second = (double)added.arrivals * NS_PER_SECOND / span_ns;
    thread->ran_part = (double)added.ran_ns / span_ns;
    thread->queued_part = (double)added.queued_ns / span_ns;
    thread->is_busy = thread->switches_a_second >= BUSY_SWITCHES_A_SECOND ||
                      thread->ran_part * 100 >= BUSY_PERCENT ||
                      (!thread->asleep && thread->queued_part > 0.5);
}

/* Of what a total has grown by since the last settling, the part from before the last look. */
static uint64_t without_overrun(const struct watched *thread, uint64_t added_ns)
{
    uint64_t span_ns = thread->looked_ns - thread->settled_ns;
    return thread->overrun_ns
               ? (unsigned __int128)added_ns * span_ns / (span_ns + thread->overrun_ns)
               : added_ns;
}

/* A wait for a CPU is in the totals whole, though it may have begun before the job. Later sleep
 * makes up for a little of that. */
static void trim_queued(struct watched *thread, uint64_t *queued_ns, bool last)
{
    int64_t excess_ns = -thread->slept_ns - (last ? 0 : (int64_t)(SETTLING_MS * NS_PER_MS));
    uint64_t cut_ns = MIN((uint64_t)MAX(excess_ns, 0), *queued_ns);
    *queued_ns -= cut_ns;
    thread->slept_ns += (int64_t)cut_ns;
}

/* Charges its time up to the last look, as spent between those two moments. */
static void settle(struct waits *waits, struct watched *thread, uint64_t from_ns, uint64_t to_ns,
                   bool last)
{
    uint64_t ran_ns = without_overrun(thread, thread->totals.ran_ns - thread->settled.ran_ns);
    uint64_t queued_ns =
        without_overrun(thread, thread->totals.queued_ns - thread->settled.queued_ns);
    uint64_t arrivals = thread->totals.arrivals - thread->settled.arrivals;
    thread->slept_ns += (int64_t)(thread->looked_ns - thread->settled_ns - ran_ns - queued_ns);
    trim_queued(thread, &queued_ns, last || thread->overrun_ns);
    thread->ran_ns += ran_ns;
    thread->queued_ns += queued_ns;

    measure(thread, (struct schedstat){ ran_ns, queued_ns, arrivals });

    struct portion portion = { CHARGE_SLEEPING, 0, from_ns, to_ns };
    /* A wait for a CPU is in the totals only once it has ended. */
    uint64_t lag_ns =
        thread->asleep ? 0 : SCHEDULER_TICK_MS * NS_PER_MS + 2 * queued_ns / MAX(arrivals, 1);
    settle_sleep(waits, thread, portion, arrivals, lag_ns, last);
    /* What is left, and cannot be a lag, was taken from it while it ran or waited to. */
    int64_t left_ns = thread->slept_ns - (last ? 0 : (int64_t)lag_ns);
    if (left_ns > 0 && (last || (ran_ns && thread->looks >= MANY_LOOKS))) {
        uint64_t running_ns =
            ran_ns ? (uint64_t)((unsigned __int128)left_ns * ran_ns / (ran_ns + queued_ns)) : 0;
        thread->ran_ns += running_ns;
        thread->queued_ns += left_ns - running_ns;
        thread->slept_ns -= left_ns;
    }
    settle_queued(waits, thread, portion, ran_ns / MAX(arrivals, 1), last);
    portion = (struct portion){ CHARGE_PLAIN, thread->ran_ns, from_ns, to_ns };
    if (!waits->with_cpu || pool_share(waits, &thread->running, portion) ||
        give_up_on(waits, thread, portion, last))
        thread->ran_ns = 0;

    pool_empty(waits, &thread->seen);
    thread->switched.stale = thread->running.stale = true;
    thread->sleep_seen_ns = thread->fleeting_ns = 0;
    thread->settled = thread->totals;
    thread->settled_ns = thread->looked_ns;
    thread->looks = 0;
}

void watched_settle_if_due(struct waits *waits, struct watched *thread, uint64_t now)
{
    const uint64_t period_ns = SETTLING_MS * NS_PER_MS;
    uint64_t boundary_ns = clock_next_boundary(now, period_ns) - period_ns;
    uint64_t span_ns = now - MIN(thread->settled_ns, now);
    bool is_prompt = now - boundary_ns < PROMPT_MS * NS_PER_MS && span_ns < 2 * period_ns;
    if (thread->settled_ns >= boundary_ns || (!is_prompt && span_ns < period_ns))
        return;
    /* It may have renamed itself unheard. */
    if (waits->sampler->detached && thread->totals.ran_ns != thread->settled.ran_ns &&
        now - thread->named_ns >= RENAME_AFTER_LOOKS * waits->look_ns) {
        threads_forget(&waits->sampler->tracker->threads, thread->files.tid);
        thread->named_ns = now;
    }
    /* A second that has passed cannot be charged any more. */
    if (is_prompt)
        settle(waits, thread, MAX(boundary_ns - period_ns, thread->settled_ns), boundary_ns, false);
    else
        settle(waits, thread, now, now, false);
}

void watched_finish(struct waits *waits, struct watched *thread, uint64_t end_ns)
{
    uint64_t gap_ns = end_ns - MIN(thread->looked_ns, end_ns);
    if (gap_ns && (thread->gone_ns || !read_totals(thread, end_ns))) {
        double ran_part =
            thread->is_measured ? thread->ran_part : thread->was_looked_at && !thread->asleep;
        thread->totals.ran_ns += (uint64_t)((double)gap_ns * MIN(ran_part, 1));
        thread->totals.queued_ns += (uint64_t)((double)gap_ns * MIN(thread->queued_part, 1));
        thread->totals.arrivals +=
            (uint64_t)((double)gap_ns * thread->switches_a_second / NS_PER_SECOND);
    }
    thread->sleep_seen_ns += thread->asleep ? gap_ns : 0;
    thread->looked_ns += gap_ns;
    if (thread->looks < MANY_LOOKS)
        waits->look_ns = MAX(gap_ns, waits->look_ns);
    uint64_t boundary_ns =
        clock_next_boundary(end_ns, SETTLING_MS * NS_PER_MS) - SETTLING_MS * NS_PER_MS;
    settle(waits, thread, MIN(MAX(boundary_ns, thread->settled_ns), end_ns), end_ns, true);
}
