/* A collector's life: work out the target, greet the worker, sample, and see the worker out. */
#include "collect/collector.h"

#include "base/clock.h"
#include "base/file.h"
#include "collect/dry_run.h"
#include "ipc/greeting.h"
#include "ipc/output.h"
#include "kinds/kinds.h"
#include "monitor/client.h"
#include "os/privilege.h"
#include "request/rules.h"
#include "symbols/kernel_cache.h"
#include "targets/placement.h"
#include "worker/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

static int end_worker(struct sampler *sampler)
{
    int status = 0;
    error_free(monitor_call(&(struct monitor_call){ .type = MONITOR_KILL_WORKER }, NULL, NULL));
    /* Should the monitor have died, the worker would wait for ever. */
    if (poll(&(struct pollfd){ monitor_socket(), 0, 0 }, 1, 0) <= 0)
        TEMP_FAILURE_RETRY(waitpid(sampler->worker, &status, 0));
    else
        status = W_EXITCODE(0, SIGHUP);
    sampler->worker = 0;
    return status;
}

static void sampler_release(struct sampler *sampler)
{
    if (sampler->worker)
        end_worker(sampler);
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
    monitor_disconnect();
}
DEFINE_AUTO_VALUE(sampler_release, struct sampler)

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
        .kernel_frames = monitor_facts()->may_see_kernel,
        .inherit = !request->tid,
        .from_exec = arguments->from_exec,
    };
    sampler->weight_per_count = request->kind->unit == UNIT_NANOSECONDS ? NS_PER_US : 1;
    sampler->kind = kind_of(request->kind);
    if (arguments->restricted && request_needs_grant(request))
        return request_refuse_probes(arguments->owner.uid);
    return sampler->kind->plan(sampler, &sampler->kind_state);
}

static struct error *greet_worker(struct sampler *sampler)
{
    AUTO(close) int queue = -1, slots = -1;
    TRY(queue_new(&queue, &sampler->queue));
    TRY(hold_slots_new(sampler->cpus.count, &slots, &sampler->hold_slots));
    struct greeting greeting = { sampler->cpus.count, sampler->request->stacks };
    return packet_send(sampler->calls, &greeting, sizeof(greeting), PASSING(queue, slots))
               ? NULL
               : error_errno("cannot start the collector's worker");
}

static int open_kernel_file(unsigned which)
{
    return monitor_open(&(struct monitor_call){ .type = MONITOR_OPEN_KERNEL, .which = which },
                        NULL);
}

/* Only root has a place to keep it. */
static int open_kernel_table(void)
{
    char boot[64];
    if (!monitor_facts()->is_root ||
        !file_read_text(AT_FDCWD, "/proc/sys/kernel/random/boot_id", boot, sizeof(boot)))
        return -1;
    AUTO(close) int kept = open_kernel_file(KERNEL_TABLE);
    if (kept < 0 && errno != ENOENT)
        return -1;
    AUTO(kallsyms_release)
    struct kallsyms kallsyms =
        kallsyms_open(open_kernel_file(KERNEL_SYMBOLS), open_kernel_file(KERNEL_MODULES));
    int table = kernel_cache_renew(kept, &kallsyms, boot);
    if (table == kept)
        return take_fd(&kept);
    if (table >= 0)
        error_free(monitor_call(&(struct monitor_call){ .type = MONITOR_KEEP_KERNEL },
                                PASSING(table), NULL));
    return table;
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
    sampler->kernel_table = names_kernel ? open_kernel_table() : -1;
    sampler->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (sampler->wake < 0)
        return error_errno("cannot make an eventfd");
    TRY(events_new(&sampler->plan, &sampler->cpus, &sampler->events));
    sampler->tracker =
        tracker_new(&sampler->scope, sampler->arguments, sampler->queue, sampler->cpus.count);
    sampler->tracker->threads.source_count =
        sampler->plan.source_count + sampler->plan.later_sources;
    sampler->tracker->threads.wants_inner_tids = sampler->kind == &lock_kind;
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
static struct error *reap_worker(struct sampler *sampler, struct error *own_failure)
{
    int status = end_worker(sampler);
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
    TRY(greet_worker(sampler));
    struct error *err = sample(sampler);
    if (!err)
        serve_to_the_end(sampler);
    return reap_worker(sampler, err);
}

struct error *collector_confine(void)
{
    privilege_yield_to_oom_killer();
    TRY(monitor_connect(MONITOR_FD));
    /* A monitor without privilege can put events on this process only if it may trace it. */
    return privilege_drop(REACH_EVENTS, !monitor_facts()->may_read_others);
}

int collector_run(const struct collector_arguments *arguments)
{
    /* A request to stop waits for the main loop. */
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    sigaddset(&blocked, SIGTERM);
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    signal(SIGCHLD, SIG_DFL);

    AUTO(sampler_release)
    struct sampler sampler = { .arguments = arguments,
                               .worker = monitor_facts()->worker,
                               .calls = COMPANION_FD,
                               .fetcher = fetcher_find() };
    return output_exit_status(run(&sampler));
}
