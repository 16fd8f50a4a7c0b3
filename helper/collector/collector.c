/* A collector's life: work out the target, fork the worker, sample, and see the worker out. */
#include "sampler/sampler.h"

#include "base/clock.h"
#include "base/file.h"
#include "ipc/output.h"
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

static void broker_release(struct broker *broker)
{
    if (broker->kind_state)
        broker->kind->release(broker->kind_state);
    holders_free(broker->drainer.holders);
    drainer_release(&broker->drainer);
    tracker_free(broker->tracker);
    events_free(broker->events);
    queue_free(broker->queue);
    scope_release(&broker->scope);
    free(broker->cpus.items);
    request_free(broker->request);
    fetcher_finish(&broker->fetcher);
}
DEFINE_AUTO_VALUE(broker_release, struct broker)

/* The first gives them addresses, and both the names. */
static bool kernel_shows_itself_to_users(void)
{
    return file_read_number("/proc/sys/kernel/perf_event_paranoid", 2) <= 1 &&
           file_read_number("/proc/sys/kernel/kptr_restrict", 1) == 0;
}

static struct error *plan_job(struct broker *broker)
{
    const struct collector_arguments *arguments = broker->arguments;
    struct request *request = broker->request = request_new();
    TRY(request_parse(request, arguments->request));
    TRY(cpus_online(&broker->cpus));
    TRY(scope_resolve(request, arguments, &broker->scope));
    TRY(placement_choose(request, arguments, broker->cpus.count,
                         events_task_limit(broker->cpus.count), &broker->scope));
    broker->plan = (struct event_plan){
        .period_ns = NS_PER_SECOND / request_hz(request),
        .stacks = request->stacks,
        .kernel_frames =
            !arguments->restricted || arguments->owner.uid == 0 || kernel_shows_itself_to_users(),
        .inherit = !request->tid,
        .from_exec = arguments->from_exec,
    };
    broker->weight_per_count = request->kind->unit == UNIT_NANOSECONDS ? NS_PER_US : 1;
    broker->kind = kind_of(request->kind);
    if (arguments->restricted && request_needs_grant(request))
        return request_refuse_probes(arguments->owner.uid);
    return broker->kind->plan(broker, &broker->kind_state);
}

/* Before any event, thread or target's file exists that the worker could inherit. */
static struct error *fork_worker(struct broker *broker)
{
    TRY(fetcher_start(broker->arguments, &broker->fetcher));
    TRY(queue_new(&broker->queue));
    TRY(board_new(broker->cpus.count, &broker->board));
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) < 0)
        return error_errno("cannot make a socket for the worker");
    broker->calls = sockets[0];
    AUTO(close) int workers_end = sockets[1];
    struct worker_setup setup = { .request = broker->request,
                                  .arguments = broker->arguments,
                                  .queue = broker->queue,
                                  .board = broker->board,
                                  .mailbox_count = broker->cpus.count + 1,
                                  .calls = workers_end,
                                  .fetcher = broker->fetcher.socket,
                                  .broker = getpid() };
    broker->worker = fork();
    if (broker->worker == 0)
        worker_run(&setup);
    return broker->worker < 0 ? error_errno("cannot start the collector's worker") : NULL;
}

static void note_what_is_left_out(const struct broker *broker)
{
    size_t ring_bytes = broker->events->rings[0].size;
    size_t wanted_bytes = events_ring_bytes(broker->plan.period_ns, broker->cpus.count);
    const char *what = broker->request->kind->unit != UNIT_NANOSECONDS
                           ? "What happens in the kernel is"
                       : broker->kind->adds_up ? "Time spent in the kernel is"
                                               : "The kernel's frames are";
    if (!broker->events->kernel_allowed)
        queue_note(broker->queue,
                   "%s left out; for more, run as root or set kernel.perf_event_paranoid to 1.",
                   what);
    else if (!broker->plan.kernel_frames && broker->plan.stacks != STACKS_USER)
        queue_note(broker->queue, "Kernel frames are shown as one, as kernel.perf_event_paranoid "
                                  "or kernel.kptr_restrict hides them from the job's owner.");
    if (ring_bytes < wanted_bytes && !broker->plan.bursty)
        queue_note(broker->queue,
                   "Ring buffers are %zu KB rather than %zu KB, so samples may be lost; raise "
                   "kernel.perf_event_mlock_kb or RLIMIT_MEMLOCK (ulimit -l).",
                   ring_bytes >> 10, wanted_bytes >> 10);
}

static struct error *sample(struct broker *broker)
{
    /* Now, because making it would hold up draining. */
    bool names_kernel = broker->plan.kernel_frames && broker->plan.stacks != STACKS_USER;
    broker->kernel_table =
        names_kernel && geteuid() == 0 ? kernel_cache_open("/proc", KERNEL_CACHE_DIR) : -1;
    /* Draining is brief, and a busy host must not make it late. */
    setpriority(PRIO_PROCESS, 0, DRAINER_NICENESS);
    broker->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (broker->wake < 0)
        return error_errno("cannot make an eventfd");
    TRY(events_new(&broker->plan, &broker->cpus, &broker->events));
    broker->tracker =
        tracker_new(&broker->scope, broker->arguments, broker->queue, broker->cpus.count);
    broker->tracker->threads.source_count = broker->plan.source_count;
    broker->drainer = (struct drainer){ .kind = broker->kind,
                                        .kind_state = broker->kind_state,
                                        .events = broker->events,
                                        .tracker = broker->tracker,
                                        .queue = broker->queue,
                                        .start_ns = UINT64_MAX,
                                        .end_ns = UINT64_MAX };
    note_what_is_left_out(broker);
    return broker_sample(broker);
}

/* The worker still needs files for its backlog, and closes its socket only by exiting. */
static void serve_to_the_end(struct broker *broker)
{
    struct pollfd waits[] = { { broker->calls, POLLIN, 0 }, { STDOUT_FILENO, 0, 0 } };
    while (TEMP_FAILURE_RETRY(poll(waits, COUNT_OF(waits), -1)) > 0 && !waits[1].revents &&
           broker_serve(broker))
        continue;
}

/* Returns an error only if the worker has not written the job's last message. */
static struct error *reap_worker(const struct broker *broker, struct error *own_failure)
{
    int status = 0;
    kill(broker->worker, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(broker->worker, &status, 0));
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

static struct error *run(struct broker *broker)
{
    TRY(plan_job(broker));
    if (broker->request->dry_run)
        return broker_write_plan(broker);
    setrlimit(RLIMIT_RTTIME, &(struct rlimit){ REALTIME_LIMIT_US, REALTIME_LIMIT_US });
    TRY(fork_worker(broker));
    struct error *err = sample(broker);
    if (!err)
        serve_to_the_end(broker);
    return reap_worker(broker, err);
}

int broker_collect(const struct collector_arguments *arguments)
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

    AUTO(broker_release) struct broker broker = { .arguments = arguments };
    return output_exit_status(run(&broker));
}
