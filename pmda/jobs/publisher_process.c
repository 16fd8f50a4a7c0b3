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

struct publishing {
    const struct site *site;
    struct child *child;
    int stream, summary;
    struct buffer unsent;
    bool ending;
    uint64_t deadline_ns; /* for its next sign of life, while we wait for one */
    struct error *failure;
};

static struct error *spawn_publisher(const struct site *site, const char *command,
                                     const char *const *rest, const int fds[3], struct child **out)
{
    const struct store *store = &site->config->store;
    const char *first[] = { site->publisher, command, store->type->name, store->directory };
    size_t count = 0;
    while (rest[count])
        count++;
    AUTO(free) char **argv = xcalloc(COUNT_OF(first) + count + 1, sizeof(*argv));
    memcpy(argv, first, sizeof(first));
    memcpy(argv + COUNT_OF(first), rest, count * sizeof(*rest));
    return child_spawn(argv, fds, out);
}

static struct error *write_new_summary(const struct summary *job, int *fd)
{
    *fd = memfd_create("summary", MFD_CLOEXEC);
    return *fd < 0 ? error_errno("cannot make a file in memory") : summary_write(job, *fd);
}

static struct error *start(struct publishing *publishing, const struct summary *job)
{
    AUTO(close) int first_summary = -1;
    TRY(write_new_summary(job, &first_summary));
    TRY(write_new_summary(job, &publishing->summary));
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno("cannot make a pipe");
    AUTO(close) int far_end = ends[0];
    publishing->stream = ends[1];
    fcntl(publishing->stream, F_SETFL, O_NONBLOCK);
    const char *user[] = { publishing->site->config->collector.user, NULL };
    return spawn_publisher(publishing->site, PUBLISHER_PUBLISH, user,
                           (int[]){ far_end, publishing->summary, first_summary },
                           &publishing->child);
}

struct publishing *publishing_start(const struct site *site, const struct summary *job)
{
    struct publishing *publishing = xmalloc(sizeof(*publishing));
    *publishing =
        (struct publishing){ .site = site, .stream = -1, .summary = -1, .deadline_ns = NEVER };
    struct error *err = start(publishing, job);
    publishing->failure = err ? error_prefix(err, "cannot start the publisher") : NULL;
    return publishing;
}

static void close_stream(struct publishing *publishing)
{
    if (publishing->stream >= 0)
        close(take_fd(&publishing->stream));
    buffer_release(&publishing->unsent);
}

void publishing_free(struct publishing *publishing)
{
    if (!publishing)
        return;
    close_stream(publishing);
    if (publishing->summary >= 0)
        close(publishing->summary);
    child_release(publishing->child, NEVER);
    error_free(publishing->failure);
    free(publishing);
}

void publishing_send(struct publishing *publishing, const void *messages, size_t size)
{
    if (publishing->stream >= 0)
        buffer_add(&publishing->unsent, messages, size);
}

void publishing_send_message(struct publishing *publishing, const struct message *message)
{
    if (publishing->stream >= 0)
        message_encode(message, &publishing->unsent);
}

bool publishing_has_unsent(const struct publishing *publishing)
{
    return publishing->unsent.size;
}

bool publishing_is_behind(const struct publishing *publishing)
{
    return publishing->unsent.size > MAX_UNSENT_BYTES;
}

void publishing_update(struct publishing *publishing, const struct summary *job)
{
    if (!publishing->failure)
        publishing->failure = summary_write(job, publishing->summary);
}

void publishing_end(struct publishing *publishing, const struct summary *job)
{
    publishing_update(publishing, job);
    publishing->ending = true;
}

static void send_some(struct publishing *publishing)
{
    struct buffer *unsent = &publishing->unsent;
    ssize_t sent = unsent->size ? write(publishing->stream, unsent->data, unsent->size) : 0;
    if (sent > 0) {
        buffer_consume(unsent, sent);
        publishing->deadline_ns = NEVER;
    }
    if (sent < 0 ? errno != EAGAIN : publishing->ending && !unsent->size)
        close_stream(publishing);
}

bool publishing_tend(struct publishing *publishing, uint64_t now_ns, struct wakeup *wakeup)
{
    uint64_t timeout_ns = publishing->site->config->jobs.timeout_ns;
    if (!publishing->failure && now_ns >= publishing->deadline_ns && !publishing->child->ended)
        publishing->failure = error_new(
            ERROR_FAILED, "the publisher was killed after %llu s without progress: check the store",
            timeout_ns / NS_PER_SECOND);
    if (publishing->failure || publishing->child->ended) {
        if (publishing->child)
            child_kill(publishing->child);
        close_stream(publishing);
        return true;
    }

    send_some(publishing);
    if (publishing->unsent.size)
        wakeup_on(wakeup, publishing->stream, POLLOUT);
    if (publishing->deadline_ns == NEVER && (publishing->unsent.size || publishing->ending))
        publishing->deadline_ns = now_ns + timeout_ns;
    wakeup_at(wakeup, publishing->deadline_ns);
    return false;
}

static struct error *read_outcome(struct publishing *publishing, struct summary *job)
{
    TRY(take(&publishing->failure));
    const siginfo_t *ending = &publishing->child->ending;
    if (ending->si_code != CLD_EXITED || ending->si_status != EXIT_SUCCESS) {
        AUTO(free) char *how = ending_describe(ending);
        return error_new(ERROR_FAILED, "the publisher %s", how);
    }
    AUTO(summary_release) struct summary outcome = { 0 };
    TRY(summary_read(publishing->summary, &outcome));
    job->state = outcome.state;
    job->svg_bytes = outcome.svg_bytes;
    job->quality = outcome.quality;
    string_replace(&job->error, outcome.error);
    string_replace(&job->notes, outcome.notes);
    return NULL;
}

void publishing_finish(struct publishing *publishing, struct summary *job)
{
    AUTO(error_free) struct error *err = read_outcome(publishing, job);
    if (!err) {
        store_measure(&publishing->site->config->store, job);
        return;
    }
    summary_fail(job, err->message);
    if (publishing->child)
        publishing_remove(publishing->site, (const char *[]){ job->id, NULL });
}

void publishing_remove(const struct site *site, const char *const *ids)
{
    struct child *child = NULL;
    site_warn("cannot prune the store",
              spawn_publisher(site, PUBLISHER_REMOVE, ids, (int[]){ -1, -1, -1 }, &child));
    child_release(child, clock_monotonic_ns() + site->config->jobs.timeout_ns);
}
