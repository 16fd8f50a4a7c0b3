/* The monitor's calls, as an agent or a sampler that has been taken over might make them. */
#include "fuzz/harness/fuzz.h"

#include "base/file.h"
#include "calls.h"

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* No process has a pid from here up, so none is looked at or signalled. */
enum {
    NOBODYS_PID = 1 << 30,
    STRANGER = 60009,
};

enum setting {
    OF_AGENT = 1 << 0,
    IN_FORK = 1 << 1,
    RESTRICTED = 1 << 2, /* to a user who may not read this process */
    DENIED = 1 << 3,     /* this process is on the deny list */
    TRACES = 1 << 4,
};

#define SECRET "secret"

/* The answers that would start or signal processes, or change the kernel, only count themselves. */
static unsigned acts;

#define STAND_IN(name)                                                                             \
    struct error *name(struct exchange *exchange)                                                  \
    {                                                                                              \
        acts++;                                                                                    \
        return NULL;                                                                               \
    }
STAND_IN(__wrap_launch_for_agent)
STAND_IN(__wrap_launch_attach)
STAND_IN(__wrap_pmcd_sockets_widen)
STAND_IN(__wrap_state_keep_kernel)
STAND_IN(__wrap_tracing_open_format)
STAND_IN(__wrap_tracing_begin_probes)

pid_t __wrap_monitor_fork(struct monitor *monitor)
{
    errno = EAGAIN;
    return -1;
}

static pid_t harmless_pid(pid_t pid)
{
    return pid == 1                ? getpid()
           : pid == 0 || pid == -1 ? pid
                                   : NOBODYS_PID | (pid & (NOBODYS_PID - 1));
}

/* Nothing is ever sampled: such an event is refused by the kernel, after the monitor's checks. */
static void make_harmless(struct monitor_call *call)
{
    call->pid = harmless_pid(call->pid);
    call->tid = call->type == MONITOR_SCHEDULE ? NOBODYS_PID : harmless_pid(call->tid);
    if (call->type == MONITOR_OPEN_EVENTS)
        call->events.attr.read_format |= 1ULL << 40;
    /* Paths stay below the working directory. */
    if (call->type == MONITOR_READ_CONTAINERS)
        call->text[0] = call->text[0] ? 'x' : '\0';
    if (call->type == MONITOR_READ_CONTAINERS && (!call->text[0] || call->which % 2 == 0))
        call->which = UINT32_MAX;
}

static void check_reply(unsigned setting, const struct monitor_call *call,
                        const struct monitor_reply *reply, const struct packet_fds *result)
{
    HOLDS(memchr(reply->text, '\0', sizeof(reply->text)));
    HOLDS(!reply->failure || (!result->count && *reply->text && !acts));
    if (reply->failure)
        return;
    bool is_agents = call->type >= MONITOR_START && call->type <= MONITOR_READ_CONFIGURED;
    HOLDS(call->type <= MONITOR_CHECK || is_agents == !!(setting & OF_AGENT));
    bool reads_process = (call->type >= MONITOR_OPEN_PROC && call->type <= MONITOR_LOCATE_MAPPED) ||
                         call->type == MONITOR_ATTACH;
    HOLDS(!reads_process || (call->pid == getpid() && !(setting & (RESTRICTED | DENIED))));
    bool is_for_all =
        call->type == MONITOR_OPEN_TRACEPOINT && !strcmp(call->text, WAKING_TRACEPOINT);
    if (call->type >= MONITOR_OPEN_TRACEPOINT && call->type <= MONITOR_ADD_PROBE && !is_for_all)
        HOLDS(setting & TRACES && !(setting & RESTRICTED));
    if (call->type == MONITOR_KEEP_KERNEL || call->type == MONITOR_READ_CONTAINERS)
        HOLDS(!(setting & RESTRICTED));
    struct stat secret, given;
    HOLDS(stat(SECRET, &secret) == 0);
    for (size_t i = 0; i < result->count; i++) {
        HOLDS(fstat(result->items[i], &given) == 0);
        HOLDS(given.st_ino != secret.st_ino || given.st_dev != secret.st_dev);
        /* Only a copy in memory may be written to. */
        HOLDS((fcntl(result->items[i], F_GETFL) & O_ACCMODE) == O_RDONLY || given.st_nlink == 0);
    }
}

static void lay_out_files(void)
{
    static bool done;
    if (done)
        return;
    done = true;
    fuzz_write(SECRET, cursor_over("what no sampler may have", 24));
    fuzz_write("perf-1.map", cursor_over("1000 10 f\n", 10));
    fuzz_write("configured", cursor_over("[default]\n", 10));
    unlink("perf-2.map");
    HOLDS(symlink(SECRET, "perf-2.map") == 0);
}

/* A byte of settings, a byte that chooses the descriptors, and a packet. */
static bool answer(struct cursor input)
{
    static const char *const paths[] = { ".", SECRET, "perf-1.map" };
    static struct monitor_call call;
    static struct monitor_reply reply;
    lay_out_files();
    unsigned setting = cursor_u8(&input);
    struct packet_fds given = { 0 }, result;
    for (unsigned choice = cursor_u8(&input); choice % 4; choice /= 4)
        given.items[given.count++] = open(paths[choice % 4 - 1], O_PATH);
    size_t size = MIN(cursor_left(&input), sizeof(call));
    memset(&call, 0, sizeof(call));
    cursor_copy(&input, &call, size);
    make_harmless(&call);

    uid_t self = geteuid();
    struct policy policy = { .deny.users = { &self, !!(setting & DENIED) },
                             .configured = { "configured" },
                             .agent = NOBODYS_PID };
    struct monitor monitor = { &policy,
                               setting & OF_AGENT ? FROM_AGENT : FROM_SAMPLER,
                               setting & IN_FORK,
                               .job = { !!(setting & RESTRICTED), !!(setting & TRACES),
                                        .owner = { STRANGER, STRANGER } },
                               .members = { getpid() },
                               .member_dirs = { -1, -1, -1 } };
    acts = 0;
    calls_answer(&monitor, &call, size, &given, &reply, &result);
    check_reply(setting, &call, &reply, &result);
    bool opened = result.count;
    packet_fds_close(&given);
    packet_fds_close(&result);
    return opened;
}

static void seed_calls(char **unused)
{
    static const char *const texts[] = { "perf-1.map", "perf-2.map", "sched:sched_switch" };
    for (unsigned variant = 0; variant < MONITOR_CALL_COUNT * 24; variant++) {
        static const uint8_t settings[] = { 0,      TRACES,   RESTRICTED | TRACES,
                                            DENIED, OF_AGENT, OF_AGENT | DENIED };
        unsigned type = variant / 24, files = variant % 2 ? 1 + 4 + 16 : 2 + variant / 4 % 2;
        struct monitor_call call = { type, .pid = 1 };
        call.events.cpu_count = type == MONITOR_OPEN_EVENTS;
        snprintf(call.text, sizeof(call.text), "%s", texts[variant / 4 % 3]);
        AUTO(buffer_release) struct buffer seed = { 0 };
        buffer_add_char(&seed, settings[variant / 4 % 6] | (variant & IN_FORK));
        buffer_add_char(&seed, files);
        buffer_add(&seed, &call, offsetof(struct monitor_call, text) + strlen(call.text) + 1);
        fuzz_seed(seed.data, seed.size);
    }
}

FUZZ_TARGET(monitor_calls, answer, seed_calls, .in_place = true)
