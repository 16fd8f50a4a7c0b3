#include "jobs/publisher_process.h"

#include "base/clock.h"
#include "os/ending.h"
#include "store/publication.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

enum {
    MAX_UNSENT_BYTES = 2 * 1024 * 1024
};

struct publisher_process {
    const struct agent_context *context;
    struct child *child;
    int stream, summary;
    struct buffer unsent;
    bool ending;
    uint64_t deadline_ns; /* for its next sign of life, while we wait for one */
    struct error *failure;
};

static struct error *spawn_publisher(const struct store *store, enum monitor_program program,
                                     const char *const *rest, const int fds[3], struct child **out)
{
    size_t count = 0;
    while (rest[count])
        count++;
    AUTO(free) const char **words = xcalloc(count + 3, sizeof(*words));
    words[0] = store->type->name;
    words[1] = store->directory;
    memcpy(words + 2, rest, count * sizeof(*rest));
    return child_spawn(program, (struct monitor_job){ 0 }, words, fds, out);
}

static struct error *write_new_summary(const struct summary *job, int *fd)
{
    *fd = memfd_create("summary", MFD_CLOEXEC);
    return *fd < 0 ? error_errno("cannot make a file in memory") : summary_write(job, *fd);
}

static struct error *start(struct publisher_process *publisher, const struct summary *job)
{
    AUTO(close) int first_summary = -1;
    TRY(write_new_summary(job, &first_summary));
    TRY(write_new_summary(job, &publisher->summary));
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno("cannot make a pipe");
    AUTO(close) int far_end = ends[0];
    publisher->stream = ends[1];
    fcntl(publisher->stream, F_SETFL, O_NONBLOCK);
    const struct config *config = publisher->context->config;
    AUTO(free) char *group = xasprintf("%u", config->store.group);
    return spawn_publisher(&config->store, PROGRAM_PUBLISH, (const char *[]){ group, NULL },
                           (int[]){ far_end, publisher->summary, first_summary },
                           &publisher->child);
}

struct publisher_process *publisher_process_start(const struct agent_context *context,
                                                  const struct summary *job)
{
    struct publisher_process *publisher = xmalloc(sizeof(*publisher));
    *publisher = (struct publisher_process){
        .context = context, .stream = -1, .summary = -1, .deadline_ns = NEVER
    };
    struct error *err = start(publisher, job);
    publisher->failure = err ? error_prefix(err, "cannot start the publisher") : NULL;
    return publisher;
}

static void close_stream(struct publisher_process *publisher)
{
    if (publisher->stream >= 0)
        close(take_fd(&publisher->stream));
    buffer_release(&publisher->unsent);
}

void publisher_process_free(struct publisher_process *publisher)
{
    if (!publisher)
        return;
    close_stream(publisher);
    if (publisher->summary >= 0)
        close(publisher->summary);
    child_release(publisher->child, NEVER);
    error_free(publisher->failure);
    free(publisher);
}

void publisher_process_send(struct publisher_process *publisher, const void *messages, size_t size)
{
    if (publisher->stream >= 0)
        buffer_add(&publisher->unsent, messages, size);
}

void publisher_process_send_message(struct publisher_process *publisher,
                                    const struct message *message)
{
    if (publisher->stream >= 0)
        message_encode(message, &publisher->unsent);
}

bool publisher_process_has_unsent(const struct publisher_process *publisher)
{
    return publisher->unsent.size;
}

bool publisher_process_is_behind(const struct publisher_process *publisher)
{
    return publisher->unsent.size > MAX_UNSENT_BYTES;
}

void publisher_process_update(struct publisher_process *publisher, const struct summary *job)
{
    if (!publisher->failure)
        publisher->failure = summary_write(job, publisher->summary);
}

void publisher_process_end(struct publisher_process *publisher, const struct summary *job)
{
    publisher_process_update(publisher, job);
    publisher->ending = true;
}

static void send_some(struct publisher_process *publisher)
{
    struct buffer *unsent = &publisher->unsent;
    ssize_t sent = unsent->size ? write(publisher->stream, unsent->data, unsent->size) : 0;
    if (sent > 0) {
        buffer_consume(unsent, sent);
        publisher->deadline_ns = NEVER;
    }
    if (sent < 0 ? errno != EAGAIN : publisher->ending && !unsent->size)
        close_stream(publisher);
}

bool publisher_process_tend(struct publisher_process *publisher, uint64_t now_ns,
                            struct wakeup *wakeup)
{
    uint64_t timeout_ns = publisher->context->config->jobs.timeout_ns;
    if (!publisher->failure && now_ns >= publisher->deadline_ns && !publisher->child->ended)
        publisher->failure =
            error_new(ERROR_FAILED,
                      "the publisher was killed after %llu s without progress: check the store %s",
                      timeout_ns / NS_PER_SECOND, publisher->context->config->store.directory);
    if (publisher->failure || publisher->child->ended) {
        if (publisher->child)
            child_kill(publisher->child);
        close_stream(publisher);
        return true;
    }

    send_some(publisher);
    if (publisher->unsent.size)
        wakeup_on(wakeup, publisher->stream, POLLOUT);
    if (publisher->deadline_ns == NEVER && (publisher->unsent.size || publisher->ending))
        publisher->deadline_ns = now_ns + timeout_ns;
    wakeup_at(wakeup, publisher->deadline_ns);
    return false;
}

static struct error *read_outcome(struct publisher_process *publisher, struct summary *job)
{
    TRY(take(&publisher->failure));
    const siginfo_t *ending = &publisher->child->ending;
    if (ending->si_code != CLD_EXITED || ending->si_status != EXIT_SUCCESS) {
        AUTO(free) char *how = ending_describe(ending);
        return error_new(ERROR_FAILED, "the publisher %s", how);
    }
    AUTO(summary_release) struct summary outcome = { 0 };
    TRY(summary_read(publisher->summary, &outcome));
    job->state = outcome.state;
    job->svg_bytes = outcome.svg_bytes;
    job->stored_bytes = outcome.stored_bytes;
    job->quality = outcome.quality;
    string_replace(&job->error, outcome.error);
    string_replace(&job->notes, outcome.notes);
    return NULL;
}

void publisher_process_finish(struct publisher_process *publisher, struct summary *job)
{
    AUTO(error_free) struct error *err = read_outcome(publisher, job);
    if (!err)
        return;
    summary_fail(job, err->message);
    if (publisher->child)
        publisher_process_remove(publisher->context, &publisher->context->config->store,
                                 (const char *[]){ job->id, NULL });
}

void publisher_process_remember(const struct agent_context *context, const struct summary *job)
{
    struct child *child = NULL;
    AUTO(close) int summary = -1;
    struct error *err = write_new_summary(job, &summary);
    if (!err)
        err = spawn_publisher(&context->failed_jobs, PROGRAM_REMEMBER, (const char *[]){ NULL },
                              (int[]){ -1, -1, summary }, &child);
    log_warning("cannot record a failed job", err);
    child_release(child, clock_monotonic_ns() + context->config->jobs.timeout_ns);
}

void publisher_process_remove(const struct agent_context *context, const struct store *store,
                              const char *const *ids)
{
    struct child *child = NULL;
    log_warning("cannot prune the store",
                spawn_publisher(store, PROGRAM_REMOVE, ids, (int[]){ -1, -1, -1 }, &child));
    child_release(child, clock_monotonic_ns() + context->config->jobs.timeout_ns);
}
