#include "kinds/waits/thread_table.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/stat.h>

enum {
    LEAST_SHOWN_MS = 10, /* of time without a thread; less may be only the counts' error */
    DIRECTORY_LINKS = 2, /* /proc/PID/task has these, and one for each thread */
};

struct watched_process {
    pid_t pid;
    ARRAY(struct watched *) threads;
    uint64_t listed_ns;
    bool has_run;       /* since the last review */
    bool leader_exited; /* it stays listed and counted for as long as the process does */

    int tasks; /* /proc/PID/task, once it has had several threads; or -1 */
    size_t count;
    uint64_t counted_ns;
    int64_t unexplained_ns; /* of its threads' time */
    uint64_t explained_cpu_ns;
    int64_t brief_ns; /* what to add to that time if no second listing finds it */
};

static void add_count(struct watched_process *process, size_t count, uint64_t now)
{
    now = MAX(now, process->counted_ns);
    process->unexplained_ns +=
        (int64_t)((process->count + count) * (now - process->counted_ns) / 2);
    process->count = count;
    process->counted_ns = now;
}

static size_t read_count(const struct watched_process *process)
{
    struct stat status;
    size_t others = DIRECTORY_LINKS + process->leader_exited;
    return fstat(process->tasks, &status) < 0 ? 0 : MAX(status.st_nlink, others) - others;
}

void thread_table_count(struct thread_table *table, uint64_t now)
{
    MAP_EACH (entry, &table->processes) {
        struct watched_process *process = entry->value.pointer;
        if (process->tasks < 0 || !process->count)
            continue;
        add_count(process, read_count(process), now);
        table->lost_process |= !process->count;
    }
}

struct watched *thread_table_find(const struct thread_table *table, pid_t tid)
{
    struct watched *thread = map_pointer(&table->threads, tid);
    return thread && !thread->gone_ns ? thread : NULL;
}

static bool has_exited(pid_t pid, pid_t tid)
{
    AUTO(thread_files_close) struct thread_files files = { pid, .tid = tid };
    return thread_files_state(&files) == 'X';
}

/* Sets `gone_ns` of those that have ended, and leaves only the new ones in `tids`. */
static void compare(struct thread_table *table, struct watched_process *process, pid_list *tids,
                    uint64_t now)
{
    bool wanted = tids->count;
    size_t new_count = 0;
    process->leader_exited = process->leader_exited && has_exited(process->pid, process->pid);
    ARRAY_EACH (tid, tids) {
        struct watched *thread = map_pointer(&table->threads, *tid);
        bool known = thread && thread->files.pid == process->pid;
        if (known)
            thread->listed_ns = now;
        if (known && thread->gone_ns && *tid == process->pid) {
            process->leader_exited = true;
            process->unexplained_ns -= process->tasks < 0 ? 0 : (int64_t)(now - thread->gone_ns);
        }
        if (!thread && !(process->leader_exited && *tid == process->pid))
            tids->items[new_count++] = *tid;
    }
    tids->count = new_count;
    ARRAY_EACH (each, &process->threads) {
        struct watched *thread = *each;
        /* A listing can skip a thread while another one exits. */
        if (!thread->gone_ns && thread->listed_ns != now &&
            (!wanted || (tgkill(process->pid, thread->files.tid, 0) < 0 && errno == ESRCH)))
            thread->gone_ns = now;
    }
}

/* Takes off what the threads are known to have lived since the last listing. Returns how many have
 * ended. */
static size_t explain_known(struct watched_process *process, uint64_t now)
{
    size_t ended = 0;
    ARRAY_EACH (each, &process->threads) {
        struct watched *thread = *each;
        uint64_t alive_ns = thread->gone_ns ? MAX(thread->looked_ns, process->listed_ns) : now;
        process->unexplained_ns -= (int64_t)(alive_ns - process->listed_ns);
        ended += thread->gone_ns != 0;
    }
    return ended;
}

static void explain_cpu(struct watched_process *process, struct watched *thread)
{
    process->has_run |= thread->totals.ran_ns != thread->listed_ran_ns;
    process->explained_cpu_ns += thread->totals.ran_ns - thread->listed_ran_ns;
    thread->listed_ran_ns = thread->totals.ran_ns;
}

static void remove_thread(struct thread_table *table, struct watched_process *process,
                          struct watched *thread, uint64_t end_ns)
{
    watched_finish(table->waits, thread, end_ns);
    explain_cpu(process, thread);
    map_remove(&table->threads, thread->files.tid);
    if (thread->gone_ns && table->waits->sampler->detached)
        proc_scan_bury(&table->waits->proc_scan, process->pid, thread->files.tid);
    watched_free(table->waits, thread);
}

/* Each is taken to have lived `more_ns` after it was last seen. */
static void remove_ended(struct thread_table *table, struct watched_process *process,
                         uint64_t more_ns)
{
    size_t kept = 0;
    ARRAY_EACH (each, &process->threads) {
        struct watched *thread = *each;
        if (!thread->gone_ns) {
            explain_cpu(process, thread);
            process->threads.items[kept++] = thread;
            continue;
        }
        uint64_t seen_ns = MAX(thread->looked_ns, process->listed_ns);
        uint64_t end_ns = MAX(MIN(seen_ns + more_ns, thread->gone_ns), seen_ns);
        process->unexplained_ns -= (int64_t)(end_ns - seen_ns);
        remove_thread(table, process, thread, end_ns);
    }
    process->threads.count = kept;
}

/* Each is taken to have started `age_ns` ago. */
static void add_new(struct thread_table *table, struct watched_process *process,
                    const pid_list *tids, uint64_t age_ns, uint64_t now)
{
    ARRAY_EACH (tid, tids) {
        struct watched *thread =
            watched_new(table->waits, process->pid, *tid, now - age_ns, now - process->listed_ns);
        if (!thread)
            continue;
        process->unexplained_ns -= (int64_t)age_ns;
        process->has_run = true;
        thread->listed_ran_ns = thread->settled.ran_ns;
        map_set_pointer(&table->threads, *tid, thread);
        *ARRAY_PUSH(&process->threads) = thread;
    }
}

/* The time of threads that no listing found. */
static void charge_unexplained(struct waits *waits, struct watched_process *process, uint64_t now)
{
    if (process->unexplained_ns < (int64_t)(LEAST_SHOWN_MS * NS_PER_MS))
        return;
    uint64_t all_ns = process->unexplained_ns, cpu_ns = clock_process_cpu_ns(process->pid);
    uint64_t ran_ns = MIN(cpu_ns - MIN(process->explained_cpu_ns, cpu_ns), all_ns);
    process->explained_cpu_ns += ran_ns;
    process->unexplained_ns = 0;
    if (waits->min_wait_ns)
        return;
    uint32_t bare = waits_keep_bare(waits, process->pid, process->pid, false);
    waits_charge(waits, bare, CHARGE_STACKLESS, now, now, all_ns - ran_ns);
    waits_charge(waits, bare, CHARGE_UNSAMPLED, now, now, waits->with_cpu ? ran_ns : 0);
    waits_replace(waits, &bare, 0);
}

static void start_counting(struct thread_table *table, struct watched_process *process)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%d/task", process->pid);
    if (process->tasks < 0 && !table->waits->sampler->scope.only_tid)
        process->tasks = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static void update_process(struct thread_table *table, struct watched_process *process,
                           pid_list *tids, uint64_t now)
{
    size_t listed = tids->count;
    if (!listed)
        process->unexplained_ns += process->brief_ns;
    else if (process->threads.count)
        process->brief_ns = 0;
    compare(table, process, tids, now);
    if (listed > 1)
        start_counting(table, process);
    add_count(process,
              listed && process->tasks >= 0 ? read_count(process)
                                            : listed - (listed && process->leader_exited),
              now);
    size_t changes = explain_known(process, now) + tids->count;
    uint64_t each_ns = MAX(process->unexplained_ns, 0) / MAX(changes, 1);
    each_ns = MIN(each_ns, now - process->listed_ns);
    remove_ended(table, process, each_ns);
    add_new(table, process, tids, each_ns, now);
    charge_unexplained(table->waits, process, now);
    process->listed_ns = now;
}

/* One that started since the last listing counts from its start, and any other from now. If it then
 * ends before the next, it also stands for those that lived between two listings: it counts for
 * half of the gap on either side, as a sample would. */
static struct watched_process *add_process(struct thread_table *table, pid_t pid, uint64_t age_ns,
                                           uint64_t now)
{
    bool is_new = table->listed_ns && age_ns < now - table->listed_ns;
    uint64_t since_ns = is_new ? now - age_ns : now;
    struct watched_process *process = xmalloc(sizeof(*process));
    *process =
        (struct watched_process){ pid,
                                  .listed_ns = since_ns,
                                  .tasks = -1,
                                  .count = 1,
                                  .counted_ns = since_ns,
                                  .explained_cpu_ns = is_new ? 0 : clock_process_cpu_ns(pid) };
    process->brief_ns = is_new ? (int64_t)(now - table->listed_ns) / 2 - (int64_t)age_ns : 0;
    map_set_pointer(&table->processes, pid, process);
    return process;
}

/* A search found it, but it ended while its files were opened. As a sample, it counts for a gap. */
static struct watched_process *add_ended_process(struct thread_table *table, pid_t pid,
                                                 uint64_t now)
{
    struct watched_process *process = add_process(table, pid, 0, now);
    process->brief_ns *= 2;
    return process;
}

static void remove_process(struct thread_table *table, struct watched_process *process,
                           uint64_t now)
{
    ARRAY_EACH (thread, &process->threads)
        remove_thread(table, process, *thread, now);
    if (process->tasks >= 0)
        close(process->tasks);
    map_remove(&table->processes, process->pid);
    free(process->threads.items);
    free(process);
}

void thread_table_list(struct thread_table *table, uint64_t now, bool last)
{
    struct proc_scan *proc_scan = &table->waits->proc_scan;
    pid_list pids = { 0 }, tids = { 0 };
    now = MAX(now, table->listed_ns + 1);
    MAP_EACH (entry, &table->processes)
        *ARRAY_PUSH(&pids) = entry->key;
    MAP_EACH (entry, &proc_scan->sampler->tracker->processes)
        if (!map_pointer(&table->processes, entry->key))
            *ARRAY_PUSH(&pids) = entry->key;
    ARRAY_EACH (pid, &pids) {
        tids.count = 0;
        uint64_t age_ns = proc_scan_threads(proc_scan, *pid, &tids);
        struct watched_process *process = map_pointer(&table->processes, *pid);
        bool is_listed = tids.count;
        if (!process && is_listed)
            process = add_process(table, *pid, age_ns, now);
        else if (!process && map_number(&proc_scan->adopted, *pid) &&
                 proc_scan_wants(proc_scan, *pid, *pid))
            process = add_ended_process(table, *pid, now);
        if (process)
            update_process(table, process, &tids, now);
        if (process && (last || !is_listed))
            remove_process(table, process, now);
    }
    free(pids.items);
    free(tids.items);
    map_release(&proc_scan->adopted);
    table->listed_ns = now;
    table->lost_process = false;
    if (last) {
        map_release(&table->threads);
        map_release(&table->processes);
    }
}

void thread_table_review(struct thread_table *table)
{
    MAP_EACH (entry, &table->processes) {
        struct watched_process *process = entry->value.pointer;
        if (process->has_run)
            proc_scan_review(&table->waits->proc_scan, process->pid);
        process->has_run = false;
    }
}
