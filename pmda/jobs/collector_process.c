#include "jobs/collector_process.h"

#include "base/clock.h"
#include "os/ending.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>

enum {
    /* What one turn of the loop takes from one collector, so that fetches stay quick. */
    READ_BYTES = 32768
};

struct collecting {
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

struct error *collecting_start(const struct site *site, const struct request *request,
                               struct collector_arguments arguments, struct collecting **out)
{
    const struct config *config = site->config;
    uint64_t downloads_ns = config->debuginfod.urls ? config->debuginfod.wait_ns : 0;
    AUTO(free) char *deny = deny_list_format(&config->access.deny);
    arguments.deny = deny;
    arguments.budget.shared = true;
    arguments.user = config->collector.user;
    arguments.debug_dirs = config->collector.debug_dirs;
    arguments.debuginfod_urls = config->debuginfod.urls;
    arguments.debuginfod_cache = config->debuginfod.urls ? config->debuginfod.cache : NULL;
    arguments.debuginfod_wait_ms = downloads_ns / NS_PER_MS;
    AUTO(collector_argv_free) char **argv = collector_argv(site->collector, &arguments);

    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno("cannot make a pipe for the collector");
    AUTO(close) int stream = ends[0];
    AUTO(close) int far_end = ends[1];
    fcntl(stream, F_SETFL, O_NONBLOCK);
    struct child *child = NULL;
    TRY(child_spawn(argv, (int[]){ site->ledger, far_end, -1 }, &child));
    child->is_collector = true;

    uint64_t now_ns = clock_monotonic_ns();
    *out = xmalloc(sizeof(**out));
    **out = (struct collecting){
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

void collecting_free(struct collecting *collecting)
{
    if (!collecting)
        return;
    if (!collecting->said_all)
        child_kill(collecting->child);
    child_release(collecting->child, clock_monotonic_ns() + collecting->patience_ns);
    if (collecting->stream >= 0)
        close(collecting->stream);
    buffer_release(&collecting->input);
    free(collecting);
}

void collecting_stop(struct collecting *collecting)
{
    if (!collecting->stopping)
        kill(collecting->child->pid, SIGTERM);
    collecting->stopping = true;
    collecting->due_ns = MIN(collecting->due_ns, clock_monotonic_ns());
}

static bool has_crashed(const struct child *child)
{
    return child->ended && (child->ending.si_code != CLD_EXITED || child->ending.si_status);
}

void collecting_read(struct collecting *collecting, uint64_t now_ns)
{
    /* Its other processes hold the stream open; they may still hand over what they have. */
    if (has_crashed(collecting->child) && !collecting->abandoned) {
        collecting->abandoned = true;
        collecting->due_ns = MIN(collecting->due_ns, now_ns);
        kill(-collecting->child->pid, SIGTERM);
    }
    if (collecting->stream < 0)
        return;
    struct buffer *input = &collecting->input;
    if (collecting->used)
        buffer_consume(input, collecting->used);
    collecting->used = 0;
    ssize_t got = read(collecting->stream, buffer_reserve(input, READ_BYTES), READ_BYTES);
    if (got > 0) {
        input->size += got;
        collecting->heard_ns = now_ns;
    } else if (got == 0 || errno != EAGAIN) {
        close(take_fd(&collecting->stream));
    }
}

static uint64_t deadline_of(const struct collecting *collecting)
{
    return MIN(collecting->heard_ns, collecting->due_ns) + collecting->patience_ns;
}

static struct error *explain_death(const struct collecting *collecting)
{
    const siginfo_t *ending = &collecting->child->ending;
    if (collecting->stopping && !collecting->started_ns && ending->si_code == CLD_KILLED &&
        ending->si_status == SIGTERM)
        return error_new(ERROR_FAILED, STOPPED_EARLY_REASON);
    if (collecting->child->braked && ending->si_code == CLD_KILLED && ending->si_status == SIGKILL)
        return error_new(ERROR_FAILED, "the collector was killed, as it did not finish at once "
                                       "when profiling was switched off");
    AUTO(free) char *how = ending_describe(ending);
    return error_new(ERROR_FAILED, "the collector %s before it had finished", how);
}

static struct error *check_alive(const struct collecting *collecting, uint64_t now_ns)
{
    bool overdue = now_ns >= deadline_of(collecting);
    if (collecting->child->ended && (collecting->stream < 0 || overdue))
        return explain_death(collecting);
    if (!overdue)
        return NULL;
    return error_new(ERROR_FAILED,
                     "the collector was killed after it had been %s for %llu s: if it needs "
                     "longer, raise timeout in flamegraph.conf",
                     collecting->heard_ns <= collecting->due_ns ? "silent" : "overdue",
                     collecting->patience_ns / NS_PER_SECOND);
}

static bool is_in_order(const struct collecting *collecting, enum message_type type)
{
    switch (type) {
    case MESSAGE_STARTED:
        return !collecting->started_ns && !collecting->dry_run;
    case MESSAGE_STACK:
    case MESSAGE_PROGRESS:
    case MESSAGE_SLOWDOWN:
    case MESSAGE_LATENCY:
        return collecting->started_ns;
    case MESSAGE_BLOCK:
        return false;
    case MESSAGE_FINISHED:
        return collecting->started_ns || collecting->dry_run;
    default:
        return true;
    }
}

struct error *collecting_next(struct collecting *collecting, uint64_t now_ns,
                              struct message *message, struct cursor *bytes)
{
    struct cursor stream = cursor_over(collecting->input.data, collecting->input.size);
    cursor_seek(&stream, collecting->used);
    bool found = false;
    *bytes = cursor_over(NULL, 0);
    TRY(message_decode(&stream, message, &found));
    if (!found)
        return check_alive(collecting, now_ns);
    if (!is_in_order(collecting, message->type))
        return error_new(ERROR_MALFORMED, "the collector sent a message of type %u out of turn",
                         message->type);

    collecting->said_all = message->type == MESSAGE_FINISHED || message->type == MESSAGE_FAILED;
    if (message->type == MESSAGE_FAILED)
        return error_new(message->failure.kind, "%.2048s", message->failure.text);
    if (message->type == MESSAGE_STARTED) {
        collecting->started_ns = now_ns;
        if (!collecting->stopping)
            collecting->due_ns = collecting->length_ns ? now_ns + collecting->length_ns : NEVER;
    }
    *bytes = cursor_over(stream.data + collecting->used, stream.offset - collecting->used);
    collecting->used = stream.offset;
    if (message->type == MESSAGE_FINISHED && collecting->abandoned)
        return explain_death(collecting);
    return NULL;
}

void collecting_watch(const struct collecting *collecting, struct wakeup *wakeup)
{
    if (collecting->stream >= 0)
        wakeup_on(wakeup, collecting->stream, POLLIN);
    wakeup_at(wakeup, deadline_of(collecting));
}

unsigned collecting_progress(const struct collecting *collecting, uint64_t now_ns)
{
    if (!collecting->started_ns || !collecting->length_ns)
        return 0;
    return MIN(99, (now_ns - collecting->started_ns) * 100 / collecting->length_ns);
}
