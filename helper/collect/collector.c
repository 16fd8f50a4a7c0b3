/* A collector's life: work out the target, fork the worker, sample, and see the worker out. */
#include "collect/collector.h"

#include "base/clock.h"
#include "base/file.h"
#include "collect/dry_run.h"
#include "ipc/output.h"
#include "kinds/kinds.h"
#include "os/privilege.h"
#include "request/rules.h"
#include "symbols/kernel_cache.h"
#include "targets/placement.h"
#include "worker/worker.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
    /* A real-time thread that runs this long without sleeping ends its process. */
    REALTIME_LIMIT_US = 1000000,
    DRAINER_NICENESS = -10,
};

static void sampler_release(struct sampler *sampler)
{
    if (sampler->kind_state)
        sampler->kind->release(sampler->kind_state);
    holders_free(sampler->drainer.holders);
    drainer_release(&sampler->drainer);
    tracker_free(sampler->tracker);
    events_free(sampler->events);
    queue_free(sampler->queue);
    scope_release(&sampler->scope);
    free(sampler->cpus.items);
    free(sampler->hotplug.online);
    request_free(sampler->request);
    fetcher_finish(&sampler->fetcher);
}
DEFINE_AUTO_VALUE(sampler_release, struct sampler)

/* The first gives them addresses, and both the names. */
static bool kernel_shows_itself_to_users(void)
{
    return file_read_number("/proc/sys/kernel/perf_event_paranoid", 2) <= 1 &&
           file_read_number("/proc/sys/kernel/kptr_restrict", 1) == 0;
}

static struct error *plan_job(struct sampler *sampler)
{
    const struct collector_arguments *arguments = sampler->arguments;
    struct request *request = sampler->request = request_new();
    TRY(request_parse(request, arguments->request));
    TRY(cpus_present(&sampler->cpus));
    TRY(scope_resolve(request, arguments, &sampler->scope));
    TRY(placement_choose(request, arguments, sampler->cpus.count,
                         events_task_limit(sampler->cpus.count), &sampler->scope));
    sampler->plan = (struct event_plan){
        .period_ns = NS_PER_SECOND / request_hz(request),
        .stacks = request->stacks,
        .kernel_frames =
            !arguments->restricted || arguments->owner.uid == 0 || kernel_shows_itself_to_users(),
        .inherit = !request->tid,
        .from_exec = arguments->from_exec,
    };
    sampler->weight_per_count = request->kind->unit == UNIT_NANOSECONDS ? NS_PER_US : 1;
    sampler->kind = kind_of(request->kind);
    if (arguments->restricted && request_needs_grant(request))
        return request_refuse_probes(arguments->owner.uid);
    return sampler->kind->plan(sampler, &sampler->kind_state);
}

/* Before any event, thread or target's file exists that the worker could inherit. */
static struct error *fork_worker(struct sampler *sampler)
{
    TRY(fetcher_start(sampler->arguments, &sampler->fetcher));
    TRY(queue_new(&sampler->queue));
    TRY(hold_slots_new(sampler->cpus.count, &sampler->hold_slots));
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) < 0)
        return error_errno("cannot make a socket for the worker");
    sampler->calls = sockets[0];
    AUTO(close) int workers_end = sockets[1];
    struct worker_setup setup = { .request = sampler->request,
                                  .arguments = sampler->arguments,
                                  .queue = sampler->queue,
                                  .hold_slots = sampler->hold_slots,
                                  .mailbox_count = sampler->cpus.count + 1,
                                  .calls = workers_end,
                                  .fetcher = sampler->fetcher.socket,
                                  .sampler = getpid() };
    sampler->worker = fork();
    if (sampler->worker == 0)
        worker_run(&setup);
    return sampler->worker < 0 ? error_errno("cannot start the collector's worker") : NULL;
}

static void note_what_is_left_out(const struct sampler *sampler)
{
    size_t ring_bytes = sampler->events->rings[0].size;
    size_t wanted_bytes = events_ring_bytes(sampler->plan.period_ns, sampler->cpus.count);
    const char *what = sampler->request->kind->unit != UNIT_NANOSECONDS
                           ? "What happens in the kernel is"
                       : sampler->kind->adds_up ? "Time spent in the kernel is"
                                                : "The kernel's frames are";
    if (!sampler->events->kernel_allowed)
        queue_note(sampler->queue,
                   "%s left out; for more, run as root or set kernel.perf_event_paranoid to 1.",
                   what);
    else if (!sampler->plan.kernel_frames && sampler->plan.stacks != STACKS_USER)
        queue_note(sampler->queue, "Kernel frames are shown as one, as kernel.perf_event_paranoid "
                                   "or kernel.kptr_restrict hides them from the job's owner.");
    if (ring_bytes < wanted_bytes && !sampler->plan.bursty)
        queue_note(sampler->queue,
                   "Ring buffers are %zu KB rather than %zu KB, so samples may be lost; raise "
                   "kernel.perf_event_mlock_kb or RLIMIT_MEMLOCK (ulimit -l).",
                   ring_bytes >> 10, wanted_bytes >> 10);
}

static struct error *sample(struct sampler *sampler)
{
    /* Now, because making it would hold up draining. */
    bool names_kernel = sampler->plan.kernel_frames && sampler->plan.stacks != STACKS_USER;
    sampler->kernel_table =
        names_kernel && geteuid() == 0 ? kernel_cache_open("/proc", KERNEL_CACHE_DIR) : -1;
    /* Draining is brief, and a busy host must not make it late. */
    setpriority(PRIO_PROCESS, 0, DRAINER_NICENESS);
    sampler->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (sampler->wake < 0)
        return error_errno("cannot make an eventfd");
    TRY(events_new(&sampler->plan, &sampler->cpus, &sampler->events));
    sampler->tracker =
        tracker_new(&sampler->scope, sampler->arguments, sampler->queue, sampler->cpus.count);
    sampler->tracker->threads.source_count = sampler->plan.source_count;
    sampler->drainer = (struct drainer){ .kind = sampler->kind,
                                         .kind_state = sampler->kind_state,
                                         .events = sampler->events,
                                         .tracker = sampler->tracker,
                                         .queue = sampler->queue,
                                         .start_ns = UINT64_MAX,
                                         .end_ns = UINT64_MAX };
    note_what_is_left_out(sampler);
    return sampler_sample(sampler);
}

/* The worker still needs files for its backlog, and closes its socket only by exiting. */
static void serve_to_the_end(struct sampler *sampler)
{
    struct pollfd waits[] = { { sampler->calls, POLLIN, 0 }, { STDOUT_FILENO, 0, 0 } };
    while (TEMP_FAILURE_RETRY(poll(waits, COUNT_OF(waits), -1)) > 0 && !waits[1].revents &&
           sampler_serve(sampler))
        continue;
}

/* Returns an error only if the worker has not written the job's last message. */
static struct error *reap_worker(const struct sampler *sampler, struct error *own_failure)
{
    int status = 0;
    kill(sampler->worker, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(sampler->worker, &status, 0));
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SUCCESS) {
        error_free(own_failure);
        return NULL;
    }
    if (own_failure)
        return own_failure;
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_NO_MEMORY)
        return error_new(ERROR_FAILED, "the collector ran out of memory; try inlines=no, or a "
                                       "narrower target");
    if (WIFEXITED(status))
        return error_new(ERROR_FAILED, "the collector's worker exited with status %d",
                         WEXITSTATUS(status));
    return error_new(ERROR_FAILED, "the collector's worker died (%s); what it had sent is kept",
                     strsignal(WTERMSIG(status)));
}

static struct error *run(struct sampler *sampler)
{
    TRY(plan_job(sampler));
    if (sampler->request->dry_run)
        return dry_run_write(sampler);
    setrlimit(RLIMIT_RTTIME, &(struct rlimit){ REALTIME_LIMIT_US, REALTIME_LIMIT_US });
    TRY(fork_worker(sampler));
    struct error *err = sample(sampler);
    if (!err)
        serve_to_the_end(sampler);
    return reap_worker(sampler, err);
}

int collector_run(const struct collector_arguments *arguments)
{
    /* A request to stop waits for the main loop. The worker inherits the mask and never sees one.
     */
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    sigaddset(&blocked, SIGTERM);
    sigaddset(&blocked, SIGPIPE);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    signal(SIGCHLD, SIG_DFL);
    privilege_yield_to_oom_killer();

    AUTO(sampler_release) struct sampler sampler = { .arguments = arguments };
    return output_exit_status(run(&sampler));
}
