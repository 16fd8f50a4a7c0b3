/* What the monitor refuses a sampler that lies. */
#include "support/unit.h"

#include "base/file.h"
#include "calls.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

enum {
    STRANGER = 60009
};

static struct policy policy;
static struct monitor_reply reply;

static const struct monitor_job of_root = { 0 };
static const struct monitor_job of_stranger = { .restricted = true,
                                                .traces = true,
                                                .owner = { STRANGER, STRANGER } };

/* Returns the errno, or 0. */
static int ask(struct monitor_job job, struct monitor_call call, int fd)
{
    bool in_fork = call.type == MONITOR_CHECK || call.type == MONITOR_READ_CONFIGURED ||
                   (call.type >= MONITOR_OPEN_ROOT && call.type <= MONITOR_REOPEN);
    struct monitor monitor = { &policy,
                               call.type == MONITOR_READ_CONFIGURED ? FROM_AGENT : FROM_SAMPLER,
                               in_fork,
                               .job = job,
                               .members = { getpid() },
                               .member_dirs = { -1, -1, -1 } };
    struct packet_fds result;
    calls_answer(&monitor, &call, offsetof(struct monitor_call, text) + strlen(call.text) + 1,
                 &(struct packet_fds){ fd >= 0, { fd } }, &reply, &result);
    packet_fds_close(&result);
    return reply.failure;
}

static struct monitor_call event_on(pid_t pid, struct perf_event_attr attr)
{
    attr.disabled = attr.exclude_kernel = 1;
    return (struct monitor_call){ MONITOR_OPEN_EVENTS, .pid = pid, .events = { attr, 1, { 0 } } };
}

static const struct perf_event_attr dummy = { PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY };

TEST(every_call_about_a_process_heeds_the_owner_and_the_deny_list)
{
    const struct monitor_call calls[] = {
        { MONITOR_CHECK, .pid = getpid() },         { MONITOR_OPEN_PROC, .pid = getpid() },
        { MONITOR_READ_PROC, .pid = getpid() },     { MONITOR_OPEN_ROOT, .pid = getpid() },
        { MONITOR_LOCATE_MAPPED, .pid = getpid() }, event_on(getpid(), dummy),
    };
    uid_t self = geteuid();
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        snprintf(unit_context, sizeof(unit_context), "call %u", calls[i].type);
        policy.deny = (struct deny_list){ 0 };
        /* The kernel itself may refuse an event, but not in the monitor's words. */
        EXPECT(ask(of_root, calls[i], -1) == 0 || strstr(reply.text, "a perf event"));
        EXPECT_INT(ask(of_stranger, calls[i], -1), EACCES);
        policy.deny = (struct deny_list){ .users = { &self, 1 } };
        EXPECT_INT(ask(of_root, calls[i], -1), EACCES);
        EXPECT_CONTAINS(reply.text, "deny list");
    }
    policy.deny = (struct deny_list){ 0 };
}

static void expect_refused(struct monitor_job job, struct monitor_call call)
{
    EXPECT_INT(ask(job, call, STDIN_FILENO), EPERM);
    EXPECT_CONTAINS(reply.text, "refuses the call");
}

TEST(an_owners_job_gets_no_whole_cpu_tracepoint_or_container_file)
{
    expect_refused(of_stranger, event_on(-1, dummy));
    expect_refused(of_stranger, event_on(0, (struct perf_event_attr){ PERF_TYPE_TRACEPOINT }));
    expect_refused(of_stranger,
                   (struct monitor_call){ MONITOR_OPEN_TRACEPOINT, .text = "sched:sched_switch" });
    expect_refused(of_stranger, (struct monitor_call){ MONITOR_BEGIN_PROBES });
    expect_refused(of_stranger, (struct monitor_call){ MONITOR_READ_CONTAINERS });
    expect_refused(of_stranger, (struct monitor_call){ MONITOR_KEEP_KERNEL });
}

TEST(no_job_gets_more_than_profiling_needs)
{
    struct perf_event_attr physical = dummy;
    physical.sample_type = PERF_SAMPLE_PHYS_ADDR;
    expect_refused(of_root, event_on(0, physical));
    expect_refused(of_root, (struct monitor_call){ MONITOR_BEGIN_PROBES });
    expect_refused((struct monitor_job){ .traces = true },
                   (struct monitor_call){ MONITOR_OPEN_TRACEPOINT, .text = "..:.." });
    expect_refused(of_root,
                   (struct monitor_call){ MONITOR_SCHEDULE, .tid = getppid(), .schedule.cpu = -1 });
    expect_refused(of_root, (struct monitor_call){ MONITOR_SIGNAL, .pid = getpid() });
    expect_refused(
        of_root, (struct monitor_call){ MONITOR_READ_CONTAINERS, DOCKER_CONTAINERS, .text = "/*" });
}

TEST(a_link_that_the_agent_could_have_made_leads_only_where_it_may_read)
{
    /* Without privilege the monitor reads nothing that the agent cannot. */
    bool is_root = geteuid() == 0;
    EXPECT(file_write_private("roots", "key", 3));
    EXPECT_INT(mkdir("home", 0755) || symlink("../roots", "home/credentials"), 0);
    policy.own_user = (struct identity){ STRANGER, STRANGER };
    policy.configured[CONFIGURED_CREDENTIALS] = "home/credentials";
    struct monitor_call call = { MONITOR_READ_CONFIGURED, CONFIGURED_CREDENTIALS };
    EXPECT_INT(ask(of_root, call, -1), 0);
    EXPECT_INT(chown("home", STRANGER, STRANGER) == 0, is_root);
    EXPECT_INT(ask(of_root, call, -1), is_root ? EACCES : 0);
}

TEST(by_path_a_job_gets_only_code_and_the_names_of_generated_code)
{
    const struct identity self = { geteuid(), getegid() };
    AUTO(close) int here = open(".", O_PATH);
    EXPECT(file_write_private("secret", "nothing of code", 15) &&
           file_write_private("perf-1.map", "", 0));
    EXPECT_INT(symlink("secret", "perf-2.map"), 0);
    EXPECT_INT(ask(of_root,
                   (struct monitor_call){ MONITOR_LOCATE_PATH, .user = self, .text = "perf-1.map" },
                   here),
               0);
    EXPECT_INT(ask(of_root,
                   (struct monitor_call){ MONITOR_LOCATE_PATH, .user = self, .text = "secret" },
                   here),
               ENOEXEC);
    EXPECT_INT(ask(of_root,
                   (struct monitor_call){ MONITOR_LOCATE_PATH, .user = self, .text = "perf-2.map" },
                   here),
               ENOEXEC);
    AUTO(close) int secret = open("secret", O_PATH), map = open("perf-1.map", O_PATH);
    EXPECT_INT(ask(of_root, (struct monitor_call){ MONITOR_REOPEN, .user = self }, secret),
               ENOEXEC);
    EXPECT(ask(of_stranger, (struct monitor_call){ MONITOR_REOPEN, .user = self }, map) != 0);
}
