/* The sampler's answers to the worker's calls. The worker may have been taken over by a file that
 * it parsed, so each answer gives no more than the job's own processes could read. */
#include "sampler/sampler.h"

#include "base/clock.h"
#include "os/restrictions.h"
#include "symbols/image.h"
#include "targets/process_access.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

static struct reply with_number(int number)
{
    return (struct reply){ number, -1 };
}

static struct reply with_descriptor(int fd)
{
    return (struct reply){ fd < 0 ? -errno : 0, fd };
}

static struct reply answer_ready(struct sampler *sampler, const struct call *call)
{
    (void)call;
    sampler->worker_ready = true;
    return with_number(0);
}

static struct reply open_mapped(struct sampler *sampler, const struct call *call)
{
    return with_descriptor(files_open(&sampler->tracker->files, call->subject));
}

static struct reply open_debug(struct sampler *sampler, const struct call *call)
{
    const struct files *files = &sampler->tracker->files;
    switch (call->detail) {
    case DEBUG_IN_TARGET:
        return with_descriptor(files_open_debug_in_target(files, call->subject, call->path));
    case DEBUG_ON_HOST:
        return with_descriptor(
            files_open_debug_on_host(files, sampler->arguments->debug_dirs, call->path));
    default:
        return with_number(-ENOENT);
    }
}

static struct reply release_mapped(struct sampler *sampler, const struct call *call)
{
    files_forget(&sampler->tracker->files, call->subject, call->detail);
    return with_number(0);
}

static bool written_before(const struct stat *status, uint64_t start_ticks)
{
    time_t age = clock_ns(CLOCK_BOOTTIME) / NS_PER_SECOND - start_ticks / sysconf(_SC_CLK_TCK);
    return status->st_mtime < time(NULL) - age - 2;
}

static struct reply open_perf_map(struct sampler *sampler, const struct call *call)
{
    const struct tracked_process *process = tracker_find(sampler->tracker, call->subject);
    if (!process)
        return with_number(-ESRCH);
    /* It may have changed its user or root since it was last looked at. */
    struct process_facts facts;
    pid_t tid;
    AUTO(close) int dir = tracked_open_live_thread(process, &tid, &facts);
    struct root *root = dir < 0 ? root_share(process->root) : NULL;
    if (dir >= 0)
        error_free(root_of_process(tid, &root, &facts.stack_start));
    struct identity user = dir < 0 ? process->user : facts.user;
    char path[32];
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", process->inner_pid);
    AUTO(close)
    int fd = root_open_as(root, path, user);
    root_release(root);

    /* Anyone can write to /tmp, and an earlier process may have had the same pid. */
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || (status.st_uid != user.uid && status.st_uid != 0) ||
        (dir >= 0 && written_before(&status, facts.start_ticks)))
        return with_number(-ENOENT);
    return with_descriptor(take_fd(&fd));
}

/* Gives a pipe that will carry the answer of `flamegraph-helper attach WORDS`. */
static struct reply attach(struct sampler *sampler, pid_t pid, const char *const *words)
{
    const struct tracked_process *process = tracker_find(sampler->tracker, pid);
    struct process_facts facts;
    AUTO(close) int dir = process ? tracked_open_proc(process, process->pid, &facts) : -1;
    int ends[2];
    if (dir < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return with_number(dir < 0 ? -ESRCH : -errno);
    AUTO(close) int answer = ends[0], far_end = ends[1];
    struct monitor_call call = { MONITOR_ATTACH, .pid = pid };
    monitor_set_words(&call, words);
    AUTO(error_free) struct error *err = monitor_call(&call, PASSING(far_end), NULL);
    return with_descriptor(err ? -1 : take_fd(&answer));
}

static struct reply ask_jvm(struct sampler *sampler, const struct call *call)
{
    return attach(sampler, call->subject,
                  (const char *[]){ "jvm", call->detail ? "signal" : NULL, NULL });
}

static struct reply open_memory(struct sampler *sampler, const struct call *call)
{
    const struct tracked_process *process = tracker_find(sampler->tracker, call->subject);
    struct process_facts facts;
    if (call->detail != PROC_MEMORY && !profile_kind_is_memory(sampler->request->kind))
        return with_number(-EPERM);
    struct reply reply = process ? with_descriptor(tracked_open_file(process, call->detail, &facts))
                                 : with_number(-ESRCH);
    /* The worker cannot see the settings. */
    if (reply.number == -EACCES || reply.number == -EPERM)
        queue_note(sampler->queue, "Some processes' memory cannot be read: %s.",
                   restriction_on_memory(monitor_facts()->may_read_others));
    return reply;
}

static struct reply open_kernel_file(struct sampler *sampler, const struct call *call)
{
    if (!sampler->plan.kernel_frames)
        return with_number(-EACCES);
    if (call->type == CALL_OPEN_KALLSYMS && sampler->kernel_table >= 0)
        return with_descriptor(take_fd(&sampler->kernel_table));
    unsigned which = call->type == CALL_OPEN_KALLSYMS ? KERNEL_SYMBOLS : KERNEL_MODULES;
    return with_descriptor(
        monitor_open(&(struct monitor_call){ .type = MONITOR_OPEN_KERNEL, .which = which }, NULL));
}

static struct reply hold(struct sampler *sampler, const struct call *call)
{
    (void)call;
    sampler_hold(sampler);
    return with_number(0);
}

static struct reply pin(struct sampler *sampler, const struct call *call)
{
    pid_t tid = (pid_t)call->detail;
    /* Signal 0 only asks whether the thread is the worker's. */
    if (!sampler->drainer.holders || tid == sampler->worker ||
        (tgkill(sampler->worker, tid, 0) < 0 && errno != EPERM))
        return with_number(-ESRCH);
    return with_number(holders_pin_partner(sampler->drainer.holders, call->subject, tid));
}

static struct reply probe(struct sampler *sampler, const struct call *call)
{
    const struct kind *kind = sampler->kind;
    return with_number(kind->probe ? kind->probe(sampler->kind_state, call->subject, call->detail)
                                   : -EPERM);
}

static struct reply (*const answers[CALL_COUNT])(struct sampler *, const struct call *) = {
    [CALL_READY] = answer_ready,
    [CALL_OPEN_MAPPED] = open_mapped,
    [CALL_OPEN_DEBUG] = open_debug,
    [CALL_RELEASE_MAPPED] = release_mapped,
    [CALL_OPEN_PERF_MAP] = open_perf_map,
    [CALL_ASK_JVM] = ask_jvm,
    [CALL_OPEN_MEMORY] = open_memory,
    [CALL_OPEN_KALLSYMS] = open_kernel_file,
    [CALL_OPEN_MODULES] = open_kernel_file,
    [CALL_HOLD] = hold,
    [CALL_PIN] = pin,
    [CALL_PROBE] = probe,
};

bool sampler_serve(struct sampler *sampler)
{
    struct call call;
    return call_receive(sampler->calls, &call) &&
           call_answer(sampler->calls, answers[call.type](sampler, &call));
}
