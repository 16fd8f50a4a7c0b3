/* kind=dump: every thread's stack, once.
 *
 * A blocked thread is read through /proc, and one that runs is sampled by a CPU clock of its own,
 * so none is stopped. After each round the worker asks for some again: those whose stacks were
 * incomplete, and those that seem to be in a deadlock. */
#include "base/clock.h"
#include "kinds/kinds.h"
#include "kinds/waits/blocked_stack.h"
#include "sampler/budget_control.h"
#include "targets/process_access.h"

#include <errno.h>
#include <sys/param.h>

enum {
    DEFAULT_EVERY_SECONDS = 60, /* in a continuous job */
    MAX_ROUNDS = 5,
    BETWEEN_ROUNDS_MS = 5,
    BATCH_US = 2000, /* before the worker's calls are answered again */
    PAUSE_US = 500,
    MAX_BACKLOG_BYTES = 8 << 20,

    CLOCK_US = 100,
    CLOCK_SAMPLES = 3,
    MAX_EVENTS = 4096,
    PATIENCE_MS = 200, /* for the next runnable thread to get a CPU */
};

enum phase {
    RESTING,
    AWAITING_WORKER,
    READING,
    SAMPLING,
};

struct listed_thread {
    pid_t pid, tid;
    bool is_pending; /* in this round */
    bool is_taken, has_clock, has_gone;
    bool may_be_stopped;
};

struct dump {
    struct waits waits;
    uint64_t every_ns; /* 0 for one dump */
    enum phase phase;
    ARRAY(struct listed_thread) threads;
    struct map index_of_tid; /* plus 1 */
    size_t next;
    unsigned rounds;
    bool has_ended_one;
    uint64_t due_ns, began_ns, began_cpu_ns, progress_ns;
};

static struct event_source clock_source(void)
{
    struct event_source source = source_cpu_clock(CLOCK_US * NS_PER_US);
    source.limit = CLOCK_SAMPLES;
    source.both_modes = source.switches = true;
    return source;
}

/* Other kinds are refused as they open their events, which a dump may never do. One's own process
 * is worth a dump even where Yama hides its blocked threads. */
static struct error *check_named(const struct scope *scope)
{
    ARRAY_EACH (named, &scope->named) {
        AUTO(close) int dir = -1;
        struct process_facts facts;
        AUTO(error_free)
        struct error *gone = procfs_open(named->pid, &dir) ?: procfs_status(dir, &facts);
        char text[256];
        if (!gone && facts.user.uid != getuid() &&
            process_read(named->pid, named->pid, PROC_SYSCALL, text, sizeof(text)) < 0 &&
            (errno == EACCES || errno == EPERM))
            return error_new(ERROR_DENIED,
                             "no permission to read process %d; run as its owner or as root",
                             named->pid);
    }
    return NULL;
}

static struct error *plan(struct sampler *sampler, void **state)
{
    if (sampler->arguments->from_exec)
        return error_new(ERROR_USAGE, "a dump is of a process that already runs: give pid=");
    struct dump *dump = *state = xmalloc(sizeof(*dump));
    *dump = (struct dump){ .waits = { sampler, .samples_switches = allowances_probe().kernel_mode,
                                      .proc_scan = { sampler, .own_pid = getpid() },
                                      .is_for_dump = true },
                           .every_ns = sampler->request->every_ns };
    if (!dump->every_ns && sampler->arguments->budget.renewable)
        dump->every_ns = DEFAULT_EVERY_SECONDS * NS_PER_SECOND;
    plan_add(&sampler->plan, clock_source());
    sampler->plan.period_ns = NS_PER_MS;
    sampler->plan.bursty = true;
    sampler->plan.inherit = false;
    sampler->detached = !sampler->request->dry_run;
    if (!sampler->arguments->restricted)
        TRY(check_named(&sampler->scope));
    TRY(attributes_check(sampler->plan.sources, &sampler->plan));
    return waits_check_kernel();
}

static void release(void *state)
{
    struct dump *dump = state;
    proc_scan_release(&dump->waits.proc_scan);
    map_release(&dump->index_of_tid);
    free(dump->threads.items);
    free(dump->waits.scratch);
    free(dump);
}

static const char *describe(const void *state)
{
    (void)state;
    return "only threads that are running get events, for one sample; the others are read from "
           "/proc";
}

static struct error *prepare(void *state)
{
    struct dump *dump = state;
    proc_scan_lose_events(&dump->waits.proc_scan);
    sampler_detach(dump->waits.sampler);
    /* A thread whose sample is lost is sampled again. */
    dump->waits.sampler->drainer.losses_are_estimated = true;
    return NULL;
}

static void tell(struct dump *dump, enum dump_step step, uint64_t time_ns)
{
    struct queue *queue = dump->waits.sampler->queue;
    queue_put(queue, FEED_DUMP, &(struct feed_dump){ time_ns, step }, sizeof(struct feed_dump),
              NULL);
    queue_publish(queue);
}

/* Locks record their owners by these numbers. */
static void list_process(struct dump *dump, pid_t pid)
{
    struct sampler *sampler = dump->waits.sampler;
    pid_list tids = { 0 };
    proc_scan_threads(&dump->waits.proc_scan, pid, &tids);
    AUTO(free) pid_t *owned = tids.items;
    const struct tracked_process *process = tracker_find(sampler->tracker, pid);
    if (process && !tids.count && tracked_has_gone(process))
        proc_scan_bury(&dump->waits.proc_scan, pid, pid);
    if (!tids.count)
        return;
    /* The worker is to know its present mappings before the first stack. */
    proc_scan_review(&dump->waits.proc_scan, pid);
    struct sample first = { .time_ns = dump->began_ns, .pid = pid, .tid = tids.items[0] };
    if (!tracker_admit_sample(sampler->tracker, &first))
        return;
    AUTO(thread_files_close) struct thread_files files = { pid, .tid = first.tid };
    bool may_be_stopped = !strchr("RSD", thread_files_state(&files));
    ARRAY_EACH (tid, &tids) {
        struct feed_thread news = { pid, *tid,
                                    tracked_inner_tid(tracker_find(sampler->tracker, pid), *tid) };
        queue_put(sampler->queue, FEED_THREAD, &news, sizeof(news), NULL);
        *ARRAY_PUSH(&dump->threads) = (struct listed_thread){ pid, *tid, .is_pending = true,
                                                              .may_be_stopped = may_be_stopped };
        map_set_number(&dump->index_of_tid, *tid, dump->threads.count);
    }
}

static void begin(struct dump *dump, uint64_t now)
{
    dump->began_ns = now;
    dump->began_cpu_ns = sampler_cpu_ns() + clock_process_cpu_ns(dump->waits.sampler->worker);
    dump->rounds = dump->threads.count = 0;
    map_release(&dump->index_of_tid);
    proc_scan_search(&dump->waits.proc_scan);
    proc_scan_sweep(&dump->waits.proc_scan);
    pid_list pids = { 0 };
    MAP_EACH (entry, &dump->waits.sampler->tracker->processes)
        *ARRAY_PUSH(&pids) = entry->key;
    ARRAY_EACH (pid, &pids)
        list_process(dump, *pid);
    free(pids.items);
    tell(dump, DUMP_BEGIN, now);
    dump->phase = AWAITING_WORKER;
}

static void end(struct dump *dump, uint64_t now)
{
    struct waits *waits = &dump->waits;
    struct sampler *sampler = waits->sampler;
    ARRAY_EACH (thread, &dump->threads)
        if (!thread->is_taken && !thread->has_gone)
            waits_keep_bare(waits, thread->pid, thread->tid, false);
    tell(dump, DUMP_END, now);
    dump->phase = RESTING;
    dump->has_ended_one = true;
    if (!dump->every_ns) {
        sampler->drainer.end_ns = now;
        return;
    }
    uint64_t cpu_ns = sampler_cpu_ns() + clock_process_cpu_ns(sampler->worker);
    uint64_t paid_ns =
        (uint64_t)((double)(cpu_ns - MIN(dump->began_cpu_ns, cpu_ns)) / sampler->request->overhead);
    dump->due_ns = dump->began_ns + MAX(dump->every_ns, paid_ns);
    if (paid_ns > dump->every_ns)
        queue_note(sampler->queue, "Dumps were taken less often than every= asks, to keep their "
                                   "CPU time within overhead=.");
}

static void begin_round(struct dump *dump, uint64_t now)
{
    const struct pid_set *wanted = &dump->waits.sampler->hold_slots->wants_again;
    bool any = false;
    ARRAY_EACH (thread, &dump->threads) {
        thread->is_pending =
            !thread->has_gone && (!thread->is_taken || pid_set_has(wanted, thread->tid));
        any |= thread->is_pending;
    }
    dump->next = 0;
    dump->phase = READING;
    if (!any || dump->rounds++ == MAX_ROUNDS)
        end(dump, now);
}

static void settle(struct dump *dump, struct listed_thread *thread, bool has_gone)
{
    thread->is_pending = false;
    thread->is_taken |= !has_gone;
    thread->has_gone = has_gone;
    dump->progress_ns = clock_monotonic_ns();
}

static void read_if_blocked(struct dump *dump, struct listed_thread *thread)
{
    AUTO(thread_files_close) struct thread_files files = { thread->pid, .tid = thread->tid };
    struct schedstat totals;
    struct blocked_stack stack;
    /* Most threads wait on one, and always in the same way. */
    dump->waits.spares_futexes =
        !thread->may_be_stopped && dump->waits.sampler->plan.stacks != STACKS_KERNEL;
    enum sighting sighting = thread_files_schedstat(&files, &totals)
                                 ? blocked_stack_take(&dump->waits, &files, &totals, &stack)
                                 : SEEN_GONE;
    if (sighting == SEEN_BLOCKED || sighting == SEEN_GONE)
        settle(dump, thread, sighting == SEEN_GONE);
}

/* Goes on through the pending threads for a moment. Returns whether it has passed the last. */
static bool read_some(struct dump *dump, uint64_t now, bool with_clocks)
{
    struct queue *queue = dump->waits.sampler->queue;
    while (dump->next < dump->threads.count && queue_backlog(queue) < MAX_BACKLOG_BYTES) {
        struct listed_thread *thread = &dump->threads.items[dump->next++];
        if (!thread->is_pending || thread->has_clock != with_clocks)
            continue;
        read_if_blocked(dump, thread);
        if (clock_monotonic_ns() - now > BATCH_US * NS_PER_US)
            break;
    }
    queue_publish(queue);
    return dump->next == dump->threads.count;
}

/* Returns whether any thread was pending. */
static bool attach_clocks(struct dump *dump)
{
    struct sampler *sampler = dump->waits.sampler;
    size_t cpus = sampler->cpus.count, attached = 0;
    size_t most = MAX(MIN(MAX_EVENTS / cpus, events_task_limit(cpus) / 2), 1);
    ARRAY_EACH (thread, &dump->threads) {
        if (!thread->is_pending || attached == most)
            continue;
        AUTO(thread_files_close) struct thread_files files = { thread->pid, .tid = thread->tid };
        struct schedstat ignored;
        if (thread_files_schedstat(&files, &ignored))
            waits_attach_thread(&dump->waits, &files);
        thread->has_clock = true;
        attached++;
    }
    dump->progress_ns = clock_monotonic_ns();
    return attached;
}

static bool take_sample(void *state, const struct taken *taken)
{
    struct dump *dump = state;
    struct sample *sample = &taken->data->sample;
    size_t index = map_number(&dump->index_of_tid, sample->tid);
    struct listed_thread *thread = index ? &dump->threads.items[index - 1] : NULL;
    if (!thread || thread->pid != sample->pid || !thread->is_pending)
        return false;
    drainer_keep(&dump->waits.sampler->drainer, sample);
    settle(dump, thread, false);
    return true;
}

static bool awaits_clocks(const struct dump *dump, uint64_t now)
{
    if (now > dump->progress_ns + PATIENCE_MS * NS_PER_MS)
        return false;
    ARRAY_EACH (thread, &dump->threads)
        if (thread->has_clock && thread->is_pending)
            return true;
    return dump->waits.sampler->drainer.undecided.count;
}

static void sample_or_end_round(struct dump *dump, uint64_t now)
{
    dump->next = 0;
    dump->phase = attach_clocks(dump) ? SAMPLING : AWAITING_WORKER;
    if (dump->phase == SAMPLING)
        return;
    tell(dump, DUMP_ROUND_END, now);
    dump->due_ns = now + BETWEEN_ROUNDS_MS * NS_PER_MS;
}

static void go_on_sampling(struct dump *dump, uint64_t now)
{
    /* One may block before its clock ticks. */
    if (read_some(dump, now, true))
        dump->next = 0;
    if (awaits_clocks(dump, now))
        return;
    sampler_detach(dump->waits.sampler);
    ARRAY_EACH (thread, &dump->threads) {
        thread->is_pending &= !thread->has_clock;
        thread->has_clock = false;
    }
    sample_or_end_round(dump, now);
}

static struct error *tick(void *state, uint64_t now, uint64_t *next_ns)
{
    struct dump *dump = state;
    if (dump->phase == RESTING && now >= dump->due_ns)
        begin(dump, now);
    else if (dump->phase == SAMPLING)
        go_on_sampling(dump, now);
    else if (dump->phase == READING && read_some(dump, now, false))
        sample_or_end_round(dump, now);
    else if (dump->phase == AWAITING_WORKER && now >= dump->due_ns &&
             !queue_backlog(dump->waits.sampler->queue))
        begin_round(dump, now);
    queue_publish(dump->waits.sampler->queue);
    bool has_work =
        dump->phase == READING && queue_backlog(dump->waits.sampler->queue) < MAX_BACKLOG_BYTES;
    *next_ns = dump->phase == RESTING
                   ? dump->due_ns
                   : clock_monotonic_ns() + PAUSE_US * NS_PER_US / (has_work ? 25 : 1);
    return NULL;
}

static void finish(void *state, uint64_t end_ns)
{
    struct dump *dump = state;
    /* Half of one would only skew the others. */
    if (dump->phase == RESTING || dump->has_ended_one)
        return;
    queue_note(dump->waits.sampler->queue, "The job ended before its dump was complete.");
    end(dump, end_ns);
}

const struct kind dump_kind = { "dump",
                                plan,
                                release,
                                describe,
                                .prepare = prepare,
                                .sample = take_sample,
                                .tick = tick,
                                .finish = finish };
