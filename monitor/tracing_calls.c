#include "tracing_calls.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "os/restrictions.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <pthread.h>
#include <sys/mount.h>
#include <sys/random.h>
#include <sys/statfs.h>
#include <sys/wait.h>

#define USUAL_PLACE "/sys/kernel/tracing"
#define DEFINITIONS "uprobe_events"
/* Followed by the seconds since boot, and a random number. */
#define GROUP_PREFIX "pmflamegraph_"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

/* Where a function's return address is as it is entered. */
#ifdef __aarch64__
#define CALLER "%x30"
#else
#define CALLER "$stack0"
#endif

enum {
    MAX_DEFINITIONS_BYTES = 64 << 20,
    MAX_PROBES = 1024,
    /* Another job's definitions are unused for a moment only; later the kernel protects them. */
    ABANDONED_SECONDS = 60,
    JANITOR_TRIES = 300,
    JANITOR_PAUSE_MS = 50,
};

static int tracefs = -1, definitions = -1;
static int leash = -1; /* the janitor goes to work when this is closed */
static pid_t janitor;
static char group[48];
static unsigned probe_count;

static int open_if_tracefs(void)
{
    AUTO(close) int dir = open(USUAL_PLACE, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct statfs system;
    return dir >= 0 && fstatfs(dir, &system) == 0 && system.f_type == TRACEFS_MAGIC ? take_fd(&dir)
                                                                                    : -1;
}

/* The mount namespace is this thread's alone and ends with it; the descriptor stays good. */
static void *mount_privately(void *failure)
{
    if (unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
        mount("tracefs", USUAL_PLACE, "tracefs", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) == 0)
        tracefs = open_if_tracefs();
    *(int *)failure = errno;
    return NULL;
}

static struct error *find_tracefs(void)
{
    pthread_t thread;
    int failure = EAGAIN;
    if (tracefs < 0 && (tracefs = open_if_tracefs()) < 0 &&
        pthread_create(&thread, NULL, mount_privately, &failure) == 0)
        pthread_join(thread, NULL);
    if (tracefs >= 0)
        return NULL;
    errno = failure;
    if (errno == EPERM || errno == EACCES)
        return error_new(ERROR_DENIED,
                         "no permission to use tracepoints and probes: tracefs is not mounted, and "
                         "to mount it privately takes CAP_SYS_ADMIN; run as root or through the "
                         "agent, or mount it at " USUAL_PLACE);
    if (errno == ENODEV || errno == ENOENT)
        return error_new(ERROR_UNSUPPORTED,
                         "this kernel has no tracefs, and so no tracepoints or probes: it needs "
                         "CONFIG_TRACING");
    return error_errno("cannot mount tracefs privately");
}

bool tracing_allows(const struct exchange *exchange, uint64_t id)
{
    char text[32];
    return (exchange->monitor->job.traces && !exchange->owner) ||
           (file_read_text(tracefs, "events/sched/sched_waking/id", text, sizeof(text)) &&
            strtoull(text, NULL, 10) == id);
}

struct error *tracing_open_format(struct exchange *exchange)
{
    const char *event = exchange->call->text;
    int colon = (int)strspn(event, NAME_CHARACTERS);
    if (event[colon] != ':' || event[colon + 1 + strspn(event + colon + 1, NAME_CHARACTERS)])
        return exchange_refuse();
    if (restriction_locks_tracefs())
        return error_new(ERROR_DENIED,
                         "the kernel is locked down for confidentiality, which "
                         "forbids tracepoints and probes: boot with lockdown=integrity");
    TRY(find_tracefs());
    AUTO(free) char *path = xasprintf("events/%.*s/%s/format", colon, event, event + colon + 1);
    int fd = openat(tracefs, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && (errno == EACCES || errno == EPERM))
        return error_new(ERROR_DENIED,
                         "no permission to read the tracepoint %s in tracefs: run as root or "
                         "through the agent, on a kernel that is not locked down",
                         event);
    if (fd < 0 && errno == ENOENT)
        return error_new(ERROR_UNSUPPORTED,
                         "this kernel has no tracepoint %s; 'perf list tracepoint' shows those "
                         "that it has",
                         event);
    return exchange_give(exchange, fd, path);
}

static uint64_t seconds_since_boot(void)
{
    return clock_ns(CLOCK_BOOTTIME) / NS_PER_SECOND;
}

static bool is_abandoned(const char *other)
{
    return text_starts_with(other, GROUP_PREFIX) &&
           strtoull(other + strlen(GROUP_PREFIX), NULL, 10) + ABANDONED_SECONDS <
               seconds_since_boot();
}

/* Our own, or else the abandoned ones. Returns false if some are still in use. */
static bool remove_definitions(bool own)
{
    AUTO(buffer_release) struct buffer text = { 0 };
    error_free(file_read(tracefs, DEFINITIONS, MAX_DEFINITIONS_BYTES, &text));
    bool all_gone = true;
    for (char *rest = buffer_text(&text), *line; (line = strsep(&rest, "\n"));) {
        char other[64], name[64];
        if (sscanf(line, "p:%63[^/]/%63s", other, name) != 2 ||
            !(own ? text_equal(other, group) : is_abandoned(other)))
            continue;
        AUTO(free) char *command = xasprintf("-:%s/%s\n", other, name);
        all_gone &= file_write_all(definitions, command, strlen(command)) || errno != EBUSY;
    }
    return all_gone;
}

/* In a session of its own, where what kills the collector's process group misses it. */
__attribute__((noreturn)) static void run_janitor(int end)
{
    setsid();
    close(leash);
    char nothing;
    TEMP_FAILURE_RETRY(read(end, &nothing, 1));
    for (int tries = JANITOR_TRIES; tries-- && !remove_definitions(true);)
        usleep(JANITOR_PAUSE_MS * 1000);
    _exit(EXIT_SUCCESS);
}

static struct error *start_janitor(struct monitor *monitor)
{
    uint32_t unique;
    if (getrandom(&unique, sizeof(unique), GRND_NONBLOCK) != sizeof(unique))
        unique = getpid();
    snprintf(group, sizeof(group), GROUP_PREFIX "%" PRIu64 "_%08x", seconds_since_boot(), unique);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno("cannot make a pipe");
    AUTO(close) int janitors_end = ends[0];
    leash = ends[1];
    janitor = monitor_fork(monitor);
    if (janitor == 0 && close(monitor->socket) == 0)
        run_janitor(janitors_end);
    return janitor < 0 ? error_errno("cannot start the process that removes probes") : NULL;
}

struct error *tracing_begin_probes(struct exchange *exchange)
{
    if (definitions >= 0)
        return exchange_refuse();
    TRY(find_tracefs());
    /* O_TRUNC would remove everybody's. */
    definitions = openat(tracefs, DEFINITIONS, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (definitions < 0 && errno == ENOENT)
        return error_new(ERROR_UNSUPPORTED,
                         "this kernel cannot probe functions: it needs CONFIG_UPROBE_EVENTS");
    if (definitions < 0)
        return error_errno("to probe functions takes root, a kernel that is not locked down and a "
                           "writable tracefs: cannot open its " DEFINITIONS);
    remove_definitions(false);
    TRY(start_janitor(exchange->monitor));
    memcpy(exchange->reply->text, group, sizeof(group));
    return NULL;
}

struct error *tracing_add_probe(struct exchange *exchange)
{
    const struct monitor_call *call = exchange->call;
    if (janitor <= 0 || probe_count++ >= MAX_PROBES ||
        call->text[strspn(call->text, NAME_CHARACTERS)])
        return exchange_refuse();
    AUTO(free)
    char *command =
        xasprintf("p:%s/%.63s /proc/self/fd/%d:%#" PRIx64 " sp=%%sp caller=%s flags=\\%u\n", group,
                  call->text, exchange->given->items[0], call->number, CALLER, call->which);
    if (!file_write_all(definitions, command, strlen(command)) && errno != EEXIST)
        return error_errno("the kernel refuses a probe at offset %#" PRIx64, call->number);
    return NULL;
}

void tracing_end_probes(void)
{
    if (janitor > 0 && close(leash) == 0)
        waitpid(janitor, NULL, 0);
}
