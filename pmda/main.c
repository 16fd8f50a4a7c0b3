/* pmdaflamegraph: the agent. One loop serves pmcd and all jobs, and never waits for any of them. */
#include "access/agent_user.h"
#include "access/monitor_process.h"
#include "base/clock.h"
#include "base/text.h"
#include "loop/child.h"
#include "monitor/client.h"
#include "os/users.h"
#include "pcp/callbacks.h"
#include "s3/upload_attempt.h"
#include "store/publication.h"
#include "upload/spool.h"

#include <fcntl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <syslog.h>

#define PROGRAM "pmdaflamegraph"

/* pmcd waits longer than this for an agent to exit. */
#define SHUTDOWN_NS (2 * NS_PER_SECOND)

struct options {
    const char *config;
    bool check;
};

static void parse_options(int argc, char **argv, pmdaInterface *dispatch, struct options *options)
{
    static pmLongOptions long_options[] = {
        PMDA_OPTIONS_HEADER("Options"),
        { "config", 1, 'c', "FILE", "read this in place of flamegraph.conf" },
        { "check", 0, 'C', NULL, "check the configuration, say where the store is, and exit" },
        PMOPT_DEBUG,
        PMDAOPT_DOMAIN,
        PMDAOPT_LOGFILE,
        { "version", 0, 'V', NULL, "print the version and exit" },
        PMOPT_HELP,
        PMDA_OPTIONS_END,
    };
    pmdaOptions parser = { .short_options = "c:CD:d:l:V?", .long_options = long_options };
    for (int option; (option = pmdaGetOptions(argc, argv, &parser, dispatch)) != EOF;) {
        if (option == 'c') {
            options->config = parser.optarg;
        } else if (option == 'C') {
            options->check = true;
        } else if (option == 'V') {
            puts(PROGRAM " " FLAMEGRAPH_VERSION);
            exit(EXIT_SUCCESS);
        }
    }
    if (parser.errors || parser.optind != argc) {
        pmdaUsageMessage(&parser);
        exit(2);
    }
}

static struct error *check_uploader(void)
{
    AUTO(free) char *self = realpath("/proc/self/exe", NULL);
    AUTO(free)
    char *path =
        self ? xasprintf("%.*s" UPLOADER_PROGRAM, (int)(text_basename(self) - self), self) : NULL;
    if (!path || access(path, F_OK) == 0)
        return NULL;
    return error_new(ERROR_UNSUPPORTED,
                     "type = s3 needs %s, which is built only with libcurl: install its headers "
                     "and build again, or set type = directory under [store]",
                     path);
}

static struct error *load_config(const struct options *options, struct config **config)
{
    struct config_places places = { pmGetConfig("PCP_VAR_DIR"), pmGetConfig("PCP_USER") };
    AUTO(free)
    char *usual = xasprintf("%s/flamegraph/flamegraph.conf", pmGetConfig("PCP_SYSCONF_DIR"));
    TRY(config_load(options->config ?: usual, options->config != NULL, places, config));
    return (*config)->store.type->is_spool ? check_uploader() : NULL;
}

static struct error *check_config(const struct options *options)
{
    AUTO(config_free) struct config *config = NULL;
    TRY(load_config(options, &config));
    TRY(agent_user_check(config));
    printf("user: %s\n", config->agent.user ?: DEFAULT_AGENT_USER);
    printf("store: %s\n", config->store.directory);
    if (config->store.type->is_spool)
        printf("bucket: %s\n", config->s3.bucket);
    static const char *const words[] = {
        [ARCHIVING_NONE] = "no", [ARCHIVING_SHARED] = "yes", [ARCHIVING_PRIVATE] = "private"
    };
    printf("pmlogger: %s\narchives: %s\n", words[config->access.pmlogger],
           config->events.archive_dir);
    return NULL;
}

/* The log has every request. pmcd's start script keeps the one before, which an earlier version
 * left open to all. */
static void open_private_log(pmdaInterface *dispatch)
{
    mode_t before = umask(0077);
    pmdaOpenLog(dispatch);
    umask(before);
    AUTO(free) char *previous = xasprintf("%s.prev", dispatch->version.any.ext->e_logfile);
    AUTO(close) int fd = open(previous, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0)
        fchmod(fd, 0600);
}

static int open_signals(void)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGCHLD);
    sigaddset(&wanted, SIGTERM);
    sigaddset(&wanted, SIGINT);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    return signalfd(-1, &wanted, SFD_NONBLOCK | SFD_CLOEXEC);
}

/* Returns false if one of them says to stop. */
static bool take_signals(int signals)
{
    bool go_on = true;
    for (struct signalfd_siginfo info; read(signals, &info, sizeof(info)) == sizeof(info);)
        go_on &= info.ssi_signo == SIGCHLD;
    children_notice_endings();
    return go_on;
}

static void await(const struct wakeup *wakeup)
{
    uint64_t now_ns = clock_monotonic_ns();
    struct timespec timeout = clock_timespec(wakeup->at_ns > now_ns ? wakeup->at_ns - now_ns : 0);
    ppoll(wakeup->fds.items, wakeup->fds.count, wakeup->at_ns == NEVER ? NULL : &timeout, NULL);
}

/* When pmcd or the monitor has gone, or on a signal, running jobs get a moment to hand over what
 * they have. */
static void serve(pmdaInterface *dispatch, struct agent *agent, int signals)
{
    struct wakeup wakeup = { 0 };
    for (uint64_t exit_at_ns = NEVER; clock_monotonic_ns() < exit_at_ns;) {
        bool serving = exit_at_ns == NEVER;
        wakeup.fds.count = 0;
        wakeup.at_ns = exit_at_ns;
        wakeup_on(&wakeup, signals, POLLIN);
        wakeup_on(&wakeup, serving ? __pmdaInFd(dispatch) : -1, POLLIN);
        wakeup_on(&wakeup, serving ? monitor_socket() : -1, POLLIN);
        agent_tend(agent, &wakeup);
        if (!serving && !agent->job_table.live.count)
            break;
        await(&wakeup);

        bool go_on = !wakeup.fds.items[0].revents || take_signals(signals);
        if (wakeup.fds.items[2].revents) {
            log_line(LOG_ERR,
                     "the monitor has died, so the agent exits for pmcd to start both again");
            go_on = false;
        }
        if (go_on && wakeup.fds.items[1].revents)
            go_on = __pmdaMainPDU(dispatch) >= 0;
        if (serving && !go_on) {
            exit_at_ns = clock_monotonic_ns() + SHUTDOWN_NS;
            agent->continuous.closed = true;
            logger_process_close(&agent->shared.logger);
            job_table_stop_all(&agent->job_table, AGENT_STOPPED_REASON);
        }
    }
    free(wakeup.fds.items);
}

/* All that the agent does with the privilege that it is started with. Nobody has spoken to it yet.
 */
static struct error *set_up(struct agent *agent, struct config *config, unsigned domain,
                            struct takeover *takeover)
{
    struct agent_users users;
    TRY(agent_open(agent, config, domain));
    TRY(agent_users_find(config, &users));
    const char *configured[CONFIGURED_COUNT];
    for (unsigned which = 0; which < CONFIGURED_COUNT; which++)
        configured[which] = spool_configured_path(agent->shared.spool, which);
    TRY(monitor_process_start(config, &users, configured));
    *takeover = takeover_start(config, &users);
    return agent_user_become(&users);
}

static struct error *run(pmdaInterface *dispatch, const struct options *options)
{
    static struct agent agent;
    static struct config *config;
    AUTO(close) int signals = open_signals();
    if (signals < 0)
        return error_errno("cannot wait for signals");
    TRY(load_config(options, &config));
    callbacks_install(dispatch, &agent);
    struct takeover takeover = { 0 };
    TRY(set_up(&agent, config, dispatch->domain, &takeover));
    /* First, since pmcd gives an agent only so long to answer, and a store takes time to list. */
    pmdaConnect(dispatch);
    agent_resume(&agent, takeover);
    if (!monitor_facts()->may_read_others)
        log_line(LOG_NOTICE, "running as uid %u: only its processes can be profiled", geteuid());
    serve(dispatch, &agent, signals);
    agent_release(&agent);
    monitor_disconnect();
    if (!tasks_were_left())
        config_free(take(&config));
    return NULL;
}

int main(int argc, char **argv)
{
    static pmdaInterface dispatch;
    struct options options = { 0 };
    pmSetProgname(argv[0]);
    pmdaDaemon(&dispatch, PMDA_INTERFACE_7, PROGRAM, METRIC_DOMAIN, NULL, NULL);
    parse_options(argc, argv, &dispatch, &options);
    /* Given to pmdaDaemon(), the default would be copied, and the copy lost to -l. */
    if (!dispatch.version.any.ext->e_logfile)
        dispatch.version.any.ext->e_logfile = "flamegraph.log";
    if (!options.check)
        open_private_log(&dispatch);
    AUTO(error_free)
    struct error *err = options.check ? check_config(&options) : run(&dispatch, &options);
    if (!err)
        return EXIT_SUCCESS;
    fprintf(stderr, PROGRAM ": %s\n", err->message);
    return err->kind == ERROR_FAILED ? EXIT_FAILURE : 2;
}
