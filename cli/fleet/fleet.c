#include "fleet/fleet.h"

#include "common/progress.h"
#include "common/signals.h"
#include "fleet/reply.h"

#include "base/clock.h"
#include "base/text.h"
#include "os/ending.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum {
    REPLY_FD = STDERR_FILENO + 1
};

enum stage {
    STAGE_CALLING,
    STAGE_QUEUED,
    STAGE_SAMPLING,
    STAGE_NEEDS_TIME,
};

/* A child's state, in memory that its parent shares. */
struct pulse {
    _Atomic enum stage stage;
    _Atomic uint64_t due_ns; /* when the host should next be heard from; 0 before it is called */
    _Atomic uint64_t samples, planned_ms;
};

struct child {
    pid_t pid; /* 0 unless it runs */
    int reply;
    bool withdrawn; /* told to take its job out of the queue */
};

struct run {
    struct fleet *fleet;
    const struct fleet_task *fleet_task;
    struct pulse *pulses;
    struct child *children;
    size_t started, running, succeeded, failed;
    bool stopping;
    struct progress progress;
};

void fleet_release(struct fleet *fleet)
{
    ARRAY_EACH (member, &fleet->members) {
        free(member->name);
        free(member->hostname);
        error_free(member->error);
        buffer_release(&member->text);
        buffer_release(&member->pprof);
    }
    free(fleet->members.items);
}

struct member *fleet_add(struct fleet *fleet, char *name, const void *subject)
{
    struct member *member = ARRAY_PUSH(&fleet->members);
    *member = (struct member){ .subject = subject };
    member->name = name;
    return member;
}

void visit_saw_job(struct visit *visit, const struct listed_job *job, double planned_seconds,
                   int pause_ms)
{
    struct pulse *pulse = visit->pulse;
    enum stage stage = text_equal(job->state, "queued") ? STAGE_QUEUED : STAGE_SAMPLING;
    /* A host that only ever says "queued" gets no further than a silent one. */
    if (stage != STAGE_QUEUED || pulse->stage != STAGE_QUEUED)
        pulse->due_ns = clock_monotonic_ns() + pause_ms * NS_PER_MS;
    pulse->samples = job->quality.samples;
    pulse->planned_ms = planned_seconds * 1000;
    pulse->stage = stage;
}

void visit_needs_time(struct visit *visit)
{
    visit->pulse->stage = STAGE_NEEDS_TIME;
}

__attribute__((noreturn)) static void be_child(const struct run *run, size_t index, pid_t parent)
{
    /* Away from the terminal, so that the parent alone decides what Ctrl-C means. */
    setsid();
    prctl(PR_SET_PDEATHSIG, run->fleet_task->can_finish_early ? SIGTERM : SIGKILL);
    if (getppid() != parent || dup2(run->children[index].reply, REPLY_FD) < 0)
        _exit(EXIT_FAILURE);
    /* libpcp uses select(), which takes only small descriptors. */
    closefrom(REPLY_FD + 1);
    struct visit visit = { &run->fleet->members.items[index], .pulse = &run->pulses[index] };
    visit.pulse->due_ns = clock_monotonic_ns();
    struct error *err = signals_open(&visit.signals);
    if (!err)
        err = run->fleet_task->run(run->fleet_task->context, &visit);
    visit_needs_time(&visit);
    _exit(reply_write(REPLY_FD, &visit, err) ? EXIT_SUCCESS : EXIT_FAILURE);
}

static void start_child(struct run *run, size_t index)
{
    struct child *child = &run->children[index];
    if (run->fleet->members.items[index].error)
        return;
    pid_t parent = getpid();
    child->reply = memfd_create("reply", MFD_CLOEXEC);
    pid_t pid = child->reply < 0 ? -1 : fork();
    if (pid == 0)
        be_child(run, index, parent);
    if (pid > 0) {
        child->pid = pid;
        run->running++;
        return;
    }
    run->fleet->members.items[index].error =
        error_errno("cannot start a process to ask it (see ulimit -n and -u)");
    run->failed++;
    if (child->reply >= 0)
        close(child->reply);
}

/* `trouble`, which it takes, stands in place of the child's reply. */
static void finish_child(struct run *run, size_t index, struct error *trouble)
{
    struct child *child = &run->children[index];
    struct member *member = &run->fleet->members.items[index];
    if (!trouble)
        trouble = reply_read(child->reply, member);
    if (!trouble && child->withdrawn && !member->pprof.size)
        trouble = error_new(ERROR_BUSY, "its job was still queued behind others, and was taken "
                                        "back: wait longer with --patience");
    if (trouble) {
        error_free(member->error);
        member->error = trouble;
    }
    close(child->reply);
    child->pid = 0;
    run->running--;
    run->failed += member->error != NULL;
    run->succeeded += !member->error || member->pprof.size;
}

static struct error *trouble_of(const siginfo_t *ending)
{
    if (ending->si_code == CLD_EXITED && ending->si_status == EXIT_SUCCESS)
        return NULL;
    AUTO(free) char *how = ending_describe(ending);
    return error_new(ERROR_FAILED, "the process that read it %s", how);
}

static void reap_children(struct run *run)
{
    for (siginfo_t ending = { 0 };
         waitid(P_ALL, 0, &ending, WEXITED | WNOHANG) == 0 && ending.si_pid; ending.si_pid = 0)
        for (size_t i = 0; i < run->started; i++)
            if (run->children[i].pid == ending.si_pid)
                finish_child(run, i, trouble_of(&ending));
}

static void give_up(struct run *run, size_t index, const char *why)
{
    kill(run->children[index].pid, SIGKILL);
    waitpid(run->children[index].pid, NULL, 0);
    bool has_job = run->pulses[index].stage != STAGE_CALLING;
    finish_child(run, index,
                 error_new(ERROR_FAILED, "%s%s", why,
                           has_job ? "; its job may go on: see 'pmflamegraph jobs -h HOST'" : ""));
}

static bool only_stalled_are_left(const struct run *run)
{
    uint64_t patience_ns = run->fleet_task->patience_seconds * NS_PER_SECOND;
    for (size_t i = 0; i < run->started; i++) {
        const struct pulse *pulse = &run->pulses[i];
        if (run->children[i].pid && (pulse->stage == STAGE_NEEDS_TIME || !pulse->due_ns ||
                                     clock_monotonic_ns() < pulse->due_ns + patience_ns))
            return false;
    }
    return true;
}

/* While no host has anything to show, there is nobody to keep waiting: libpcp's limits apply. */
static void drop_stalled(struct run *run)
{
    if (!run->fleet_task->patience_seconds || !(run->succeeded || run->stopping) ||
        !only_stalled_are_left(run))
        return;
    AUTO(free)
    char *why = xasprintf("no answer for %g s (--patience waits longer)",
                          run->fleet_task->patience_seconds);
    for (size_t i = 0; i < run->started; i++) {
        struct child *child = &run->children[i];
        if (child->pid && run->pulses[i].stage == STAGE_QUEUED && !child->withdrawn) {
            child->withdrawn = true;
            run->pulses[i].due_ns = clock_monotonic_ns();
            kill(child->pid, SIGTERM);
        } else if (child->pid) {
            give_up(run, i, why);
        }
    }
}

static struct error *take_signals(struct run *run, int signals)
{
    for (struct signalfd_siginfo signal; signals_next_stop(signals, &signal);) {
        bool now =
            !run->fleet_task->can_finish_early || (run->stopping && signals_from_terminal(&signal));
        for (size_t i = 0; i < run->started; i++)
            if (run->children[i].pid && now)
                give_up(run, i, "the wait for it was interrupted");
            else if (run->children[i].pid)
                kill(run->children[i].pid, SIGTERM);
        if (!run->fleet_task->can_finish_early)
            return error_new(ERROR_FAILED, "interrupted");
        run->stopping = true;
    }
    return NULL;
}

static void draw_progress(struct run *run)
{
    uint64_t samples = 0;
    for (size_t i = 0; i < run->started; i++) {
        const struct pulse *pulse = &run->pulses[i];
        samples += pulse->samples;
        if (pulse->stage == STAGE_SAMPLING && !run->progress.start_ns)
            run->progress = progress_begin(pulse->planned_ms / 1000.0);
    }
    run->progress.hosts = run->fleet->members.count;
    run->progress.failed_hosts = run->failed;
    progress_draw(&run->progress, samples);
}

static void allow_many_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

static struct error *supervise(struct run *run, int signals)
{
    size_t count = run->fleet->members.count, at_once = run->fleet_task->at_once ?: count;
    for (;;) {
        while (run->started < count && run->running < at_once)
            start_child(run, run->started++);
        if (!run->running)
            return NULL;
        poll(&(struct pollfd){ .fd = signals, .events = POLLIN }, 1, PROGRESS_INTERVAL_MS);
        TRY(take_signals(run, signals));
        reap_children(run);
        drop_stalled(run);
        if (run->fleet_task->can_finish_early)
            draw_progress(run);
    }
}

struct error *fleet_run(struct fleet *fleet, const struct fleet_task *fleet_task)
{
    size_t count = fleet->members.count, size = count * sizeof(struct pulse);
    AUTO(close) int signals = -1;
    TRY(signals_open(&signals));
    allow_many_descriptors();
    fflush(NULL);
    AUTO(free) struct child *children = xcalloc(count, sizeof(*children));
    struct run run = { fleet, fleet_task, .children = children };
    run.pulses = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (run.pulses == MAP_FAILED)
        return error_errno("cannot share memory with the processes for %zu hosts", count);
    struct error *err = supervise(&run, signals);
    progress_clear(&run.progress);
    munmap(run.pulses, size);
    /* What has been recorded is worth writing out, whatever signal follows. */
    if (!fleet_task->can_finish_early)
        signals_restore();
    return err;
}
