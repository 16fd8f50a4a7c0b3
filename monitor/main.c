/* flamegraph-monitor: the one program that keeps privilege. It opens things for the others, and
 * starts them. docs/access.md says what each can get from it.
 *
 *   flamegraph-monitor [OPTION...] serve              for the agent, whose socket is standard input
 *   flamegraph-monitor [OPTION...] MODE [WORD...]     for pmflamegraph: becomes that mode of the
 * helper
 */
#include "base/file.h"
#include "base/text.h"
#include "calls.h"
#include "launch.h"
#include "os/capability.h"

#include <fcntl.h>
#include <getopt.h>
#include <libgen.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>

enum {
    EXIT_USAGE = 2,
    MAX_MOUNTS_BYTES = 64 << 20,
};

struct options {
    struct policy policy;
    bool is_limited, downloads;
    uint64_t capabilities;
};

static bool take_option(int option, char *value, struct options *options)
{
    struct policy *policy = &options->policy;
    char *rest = ""; /* of NUMBER:PATH */
    uint64_t number = value ? strtoull(value, &rest, 0) : 0;
    struct identity *user = option == 'u' ? &policy->own_user : &policy->confined_user;
    /* clang-format off */
    switch (option) {
    case 'u': case 'n': return value && sscanf(value, "%u:%u", &user->uid, &user->gid) == 2;
    case 'k': options->capabilities = number; options->is_limited = true; return true;
    case 'd': options->downloads = true; return true;
    case 'g': policy->proc_group = number; return true;
    case 'w': policy->store_group = number; return true;
    case 'p': policy->pmcd_pipe = number; return true;
    case 'x': policy->collector = value; return true;
    case 'c': policy->configured[number % CONFIGURED_COUNT] = rest + !!*rest; return true;
    case 'U': *ARRAY_PUSH(&policy->deny.users) = number; return true;
    case 'C': *ARRAY_PUSH(&policy->deny.cgroups) = value; return true;
    case 'S': *ARRAY_PUSH(&policy->deny.units) = value; return true;
    default: return false;
    }
    /* clang-format on */
}

static bool parse_options(int argc, char **argv, struct options *options)
{
    static const struct option known[] = {
        { "user", required_argument, NULL, 'u' },
        { "confined-user", required_argument, NULL, 'n' },
        { "capabilities", required_argument, NULL, 'k' },
        { "downloads", no_argument, NULL, 'd' },
        { "proc-group", required_argument, NULL, 'g' },
        { "store-group", required_argument, NULL, 'w' },
        { "pmcd-pipe", required_argument, NULL, 'p' },
        { "collector", required_argument, NULL, 'x' },
        { "configured", required_argument, NULL, 'c' },
        { "deny-user", required_argument, NULL, 'U' },
        { "deny-cgroup", required_argument, NULL, 'C' },
        { "deny-unit", required_argument, NULL, 'S' },
        { 0 },
    };
    for (int option; (option = getopt_long(argc, argv, "+", known, NULL)) != -1;)
        if (!take_option(option, optarg, options))
            return false;
    return optind < argc;
}

/* A container that has the host's cgroups mounted may still be in a cgroup namespace of its own.
 * Their paths would then start with "/..", and match neither a request nor the deny list. */
static void join_hosts_cgroups(void)
{
    AUTO(buffer_release) struct buffer mounts = { 0 };
    error_free(file_read(AT_FDCWD, "/proc/self/mountinfo", MAX_MOUNTS_BYTES, &mounts));
    AUTO(close)
    int hosts = strstr(buffer_text(&mounts), " /..") ? open("/proc/1/ns/cgroup", O_RDONLY) : -1;
    if (hosts >= 0)
        setns(hosts, CLONE_NEWCGROUP);
}

static bool limit_privilege(const struct options *options)
{
    /* A kernel may be too old for some, or a container withhold them. */
    uint64_t kept =
        capabilities_get().permitted & (options->is_limited ? options->capabilities : UINT64_MAX);
    /* Without CAP_IPC_LOCK, this bounds the rings. */
    struct rlimit locked = { 0 };
    getrlimit(RLIMIT_MEMLOCK, &locked);
    setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ locked.rlim_max, locked.rlim_max });
    if (!options->is_limited)
        return true;
    capabilities_bound(kept);
    return (!identity_can_change() || identity_assume(options->policy.own_user, NULL, 0)) &&
           capabilities_set((struct capabilities){ kept, kept, 0 }) &&
           prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}

int main(int argc, char **argv)
{
    static struct options options = { .policy.serve = calls_serve };
    struct policy *policy = &options.policy;
    char *self = realpath("/proc/self/exe", NULL);
    bool understood = self && parse_options(argc, argv, &options);
    bool serves = understood && text_equal(argv[optind], "serve");
    enum monitor_program which = understood ? launch_find(argv[optind]) : PROGRAM_COUNT;
    if (!serves && which == PROGRAM_COUNT) {
        fprintf(stderr,
                MONITOR_PROGRAM " is started by pmdaflamegraph and pmflamegraph, not by hand\n");
        return EXIT_USAGE;
    }
    policy->directory = dirname(self);
    policy->agent = getppid();
    join_hosts_cgroups();
    if (!limit_privilege(&options) || prctl(PR_SET_DUMPABLE, 0) < 0) {
        perror(MONITOR_PROGRAM ": cannot keep only the configured capabilities");
        return EXIT_FAILURE;
    }
    int third = fcntl(STDERR_FILENO + 1, F_GETFD) < 0 ? -1 : STDERR_FILENO + 1;
    if (!serves)
        launch_here(policy, which,
                    (struct monitor_job){ .traces = true, .downloads = options.downloads },
                    argv + optind + 1,
                    (struct program_fds){
                        { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, third, -1, -1, -1 } });
    /* A service manager signals all of pmcd's processes at once, and the agent still needs us. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    calls_serve(&(struct monitor){ policy, FROM_AGENT, .socket = STDIN_FILENO, .uploader = -1 });
}
