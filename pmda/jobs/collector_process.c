#include "jobs/collector_process.h"

#include "base/clock.h"
#include "os/ending.h"
#include "request/rules.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>

enum {
    /* What one turn of the loop takes from one collector, so that fetches stay quick. */
    READ_BYTES = 32768
};

struct collector_process {
    struct child *child;
    int stream; /* -1 after its end */
    struct buffer input;
    size_t used; /* of `input` */
    bool dry_run, stopping, abandoned, said_all;
    uint64_t length_ns, patience_ns;
    uint64_t started_ns; /* 0 until then */
    uint64_t heard_ns;   /* when it last sent anything */
    uint64_t due_ns;     /* when it should have started, and then finished */
};

struct error *collector_process_start(const struct agent_context *shared,
                                      const struct request *request,
                                      struct collector_arguments arguments,
                                      struct collector_process **out)
{
    const struct config *config = shared->config;
    uint64_t downloads_ns = config->debuginfod.urls ? config->debuginfod.wait_ns : 0;
    AUTO(free) char *deny = deny_list_format(&config->access.deny);
    arguments.deny = deny;
    arguments.budget.shared = true;
    arguments.debug_dirs = config->collector.debug_dirs;
    arguments.debuginfod_urls = config->debuginfod.urls;
    arguments.debuginfod_cache = config->debuginfod.urls ? config->debuginfod.cache : NULL;
    arguments.debuginfod_wait_ms = downloads_ns / NS_PER_MS;
    AUTO(close) int words = -1;
    TRY(collector_arguments_file(&arguments, &words));

    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno("cannot make a pipe for the collector");
    AUTO(close) int stream = ends[0];
    AUTO(close) int far_end = ends[1];
    fcntl(stream, F_SETFL, O_NONBLOCK);
    struct child *child = NULL;
    struct monitor_job job = { arguments.restricted, request_may_trace(request),
                               config->debuginfod.urls != NULL, arguments.owner };
    TRY(child_spawn(PROGRAM_COLLECT, job, (const char *[]){ NULL },
                    (int[]){ shared->shared_budget, far_end, words }, &child));
    child->is_collector = true;

    uint64_t now_ns = clock_monotonic_ns();
    *out = xmalloc(sizeof(**out));
    **out = (struct collector_process){
        .child = child,
        .stream = take_fd(&stream),
        .dry_run = request->dry_run,
        .length_ns = request->seconds * NS_PER_SECOND,
        .patience_ns = config->jobs.timeout_ns + downloads_ns,
        .heard_ns = now_ns,
        .due_ns = now_ns,
    };
    return NULL;
}

void collector_process_free(struct collector_process *collector)
{
    if (!collector)
        return;
    if (!collector->said_all)
        child_kill(collector->child);
    child_release(collector->child, clock_monotonic_ns() + collector->patience_ns);
    if (collector->stream >= 0)
        close(collector->stream);
    buffer_release(&collector->input);
    free(collector);
}

void collector_process_stop(struct collector_process *collector)
{
    if (!collector->stopping)
        child_stop(collector->child);
    collector->stopping = true;
    collector->due_ns = MIN(collector->due_ns, clock_monotonic_ns());
}

static bool has_crashed(const struct child *child)
{
    return child->ended && (child->ending.si_code != CLD_EXITED || child->ending.si_status);
}

void collector_process_read(struct collector_process *collector, uint64_t now_ns)
{
    /* Its other processes hold the stream open, until its monitor ends them. */
    if (has_crashed(collector->child) && !collector->abandoned) {
        collector->abandoned = true;
        collector->due_ns = MIN(collector->due_ns, now_ns);
    }
    if (collector->stream < 0)
        return;
    struct buffer *input = &collector->input;
    if (collector->used)
        buffer_consume(input, collector->used);
    collector->used = 0;
    ssize_t got = read(collector->stream, buffer_reserve(input, READ_BYTES), READ_BYTES);
    if (got > 0) {
        input->size += got;
        collector->heard_ns = now_ns;
    } else if (got == 0 || errno != EAGAIN) {
        close(take_fd(&collector->stream));
    }
}

static uint64_t deadline_of(const struct collector_process *collector)
{
    return MIN(collector->heard_ns, collector->due_ns) + collector->patience_ns;
}

static struct error *explain_death(const struct collector_process *collector)
{
    const siginfo_t *ending = &collector->child->ending;
    if (collector->stopping && !collector->started_ns && ending->si_code == CLD_KILLED &&
        ending->si_status == SIGTERM)
        return error_new(ERROR_FAILED, STOPPED_EARLY_REASON);
    if (collector->child->braked && ending->si_code == CLD_KILLED && ending->si_status == SIGKILL)
        return error_new(ERROR_FAILED, "the collector was killed, as it did not finish at once "
                                       "when profiling was switched off");
    AUTO(free) char *how = ending_describe(ending);
    return error_new(ERROR_FAILED, "the collector %s before it had finished", how);
}

static struct error *check_alive(const struct collector_process *collector, uint64_t now_ns)
{
    bool overdue = now_ns >= deadline_of(collector);
    if (collector->child->ended && (collector->stream < 0 || overdue))
        return explain_death(collector);
    if (!overdue)
        return NULL;
    return error_new(ERROR_FAILED,
                     "the collector was killed after it had been %s for %llu s: a target or its "
                     "file system may be stuck; if it needs "
                     "longer, raise timeout in flamegraph.conf",
                     collector->heard_ns <= collector->due_ns ? "silent" : "overdue",
                     collector->patience_ns / NS_PER_SECOND);
}

static bool is_in_order(const struct collector_process *collector, enum message_type type)
{
    switch (type) {
    case MESSAGE_STARTED:
        return !collector->started_ns && !collector->dry_run;
    case MESSAGE_STACKS:
    case MESSAGE_PROGRESS:
    case MESSAGE_SLOWDOWN:
    case MESSAGE_LATENCY:
        return collector->started_ns;
    case MESSAGE_BLOCK:
    case MESSAGE_ORIGIN:
        return false;
    case MESSAGE_FINISHED:
        return collector->started_ns || collector->dry_run;
    default:
        return true;
    }
}

struct error *collector_process_next(struct collector_process *collector, uint64_t now_ns,
                                     struct message *message, struct cursor *bytes)
{
    struct cursor stream = cursor_over(collector->input.data, collector->input.size);
    cursor_seek(&stream, collector->used);
    bool found = false;
    *bytes = cursor_over(NULL, 0);
    TRY(message_decode(&stream, message, &found));
    if (!found)
        return check_alive(collector, now_ns);
    if (!is_in_order(collector, message->type))
        return error_new(ERROR_MALFORMED, "the collector sent a message of type %u out of turn",
                         message->type);

    collector->said_all = message->type == MESSAGE_FINISHED || message->type == MESSAGE_FAILED;
    if (message->type == MESSAGE_FAILED)
        return error_new(message->failure.kind, "%.2048s", message->failure.text);
    if (message->type == MESSAGE_STARTED) {
        collector->started_ns = now_ns;
        if (!collector->stopping)
            collector->due_ns = collector->length_ns ? now_ns + collector->length_ns : NEVER;
    }
    *bytes = cursor_over(stream.data + collector->used, stream.offset - collector->used);
    collector->used = stream.offset;
    if (message->type == MESSAGE_FINISHED && collector->abandoned)
        return explain_death(collector);
    return NULL;
}

void collector_process_watch(const struct collector_process *collector, struct wakeup *wakeup)
{
    if (collector->stream >= 0)
        wakeup_on(wakeup, collector->stream, POLLIN);
    wakeup_at(wakeup, deadline_of(collector));
}

unsigned collector_process_progress(const struct collector_process *collector, uint64_t now_ns)
{
    if (!collector->started_ns || !collector->length_ns)
        return 0;
    return MIN(99, (now_ns - collector->started_ns) * 100 / collector->length_ns);
}
