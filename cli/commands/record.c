/* pmflamegraph record: takes a profile, through the agent or with a collector of its own. */
#include "common/command.h"
#include "common/output_options.h"
#include "fleet/hosts.h"
#include "fleet/report.h"
#include "local/recording.h"
#include "live/agent_jobs.h"
#include "common/signals.h"

#include "analysis/top.h"
#include "request/rules.h"

#include <ctype.h>

enum {
    HOTTEST_FUNCTIONS = 10,
    OPTION_LOCAL = 256,
    OPTION_DETACH,
    OPTION_DRY_RUN,
    OPTION_CONTAINER,
};

struct order {
    struct pcp_options source;
    struct hosts_options hosts;
    struct delivery delivery;
    struct request *request;
    char **command; /* after "--", or NULL */
    bool local, detach;
    char default_path[64];
};

static void order_release(struct order *order)
{
    pcp_options_release(&order->source);
    hosts_options_release(&order->hosts);
    delivery_release(&order->delivery);
    request_free(order->request);
}
DEFINE_AUTO_VALUE(order_release, struct order)

static struct error *add_key(struct order *order, enum request_key key, const char *value)
{
    AUTO(free) char *word = xasprintf("%s=%s", request_key_name(key), value);
    return request_add_word(order->request, word);
}

static struct error *take_operand(struct order *order, const char *word)
{
    if (order->local && !strchr(word, '=') && !isdigit((unsigned char)*word))
        return error_new(ERROR_USAGE, "a word is not key=value: put -- before a command to run");
    return request_add_word(order->request, word);
}

static struct error *take_option(struct order *order, int option)
{
    if (option == OPTION_LOCAL)
        order->local = true;
    else if (option == OPTION_DETACH)
        order->detach = true;
    else if (option == OPTION_DRY_RUN)
        return order->request->dry_run ? NULL : add_key(order, KEY_DRYRUN, "yes");
    else if (option == OPTION_CONTAINER)
        return add_key(order, KEY_CONTAINER, optarg);
    else if (option == COMMAND_OPERAND)
        return take_operand(order, optarg);
    else if (hosts_owns(option))
        return hosts_option(&order->hosts, &order->source, option, optarg);
    else if (!pcp_option(&order->source, option, optarg))
        return delivery_option(&order->delivery, option, optarg);
    return NULL;
}

static struct error *parse(int argc, char **argv, struct order *order)
{
    static const struct option options[] = {
        { "local", no_argument, NULL, OPTION_LOCAL },
        { "detach", no_argument, NULL, OPTION_DETACH },
        { "dry-run", no_argument, NULL, OPTION_DRY_RUN },
        { "container", required_argument, NULL, OPTION_CONTAINER },
        PCP_HOST_OPTIONS,
        HOSTS_OPTIONS,
        HOSTS_FRAME_OPTION,
        PCP_ZONE_OPTIONS,
        DELIVERY_OPTIONS,
        { 0 },
    };
    struct error *err = NULL;
    const char *letters = "-h:" PCP_LETTERS DELIVERY_LETTERS;
    for (int option; (option = command_next_option(argc, argv, letters, options, &err)) != -1;)
        TRY(take_option(order, option));
    TRY(err);
    if (optind < argc)
        order->command = argv + optind;
    const char *container = getenv("PCP_CONTAINER");
    if (container && *container && !order->request->container && !order->command)
        TRY(add_key(order, KEY_CONTAINER, container));
    return NULL;
}

static struct error *check(const struct order *order)
{
    const struct request *request = order->request;
    if (order->command && !order->local)
        return error_new(ERROR_USAGE, "the agent runs no commands: add --local");
    if (order->local && (order->source.hosts.count || order->detach || order->hosts.by_host))
        return error_new(ERROR_USAGE, "%s needs the agent: leave out --local",
                         order->detach          ? "--detach"
                         : order->hosts.by_host ? "--by-host"
                                                : "-h");
    if (order->local && request->from)
        return error_new(ERROR_USAGE, "from= names a job of the agent: leave out --local");
    if (order->detach && order->delivery.paths.count)
        return error_new(ERROR_USAGE, "--detach does not wait for a profile to write: leave out "
                                      "-o, and use 'pmflamegraph get JOB -o FILE' later");
    if (order->command && (request->pids.count || request->tid || request_is_wide(request)))
        return error_new(ERROR_USAGE, "the command after -- is the target: name no other");
    if (!order->command)
        TRY(request_check_target(request));
    return delivery_check(&order->delivery);
}

/* Shows the hottest functions and where the graph is; on standard error if a command has ours. */
static struct error *deliver(const struct order *order, struct profile *profile, const char *url)
{
    TRY(delivery_save(&order->delivery, profile));
    if (profile->info.quality.unnamed > profile->info.quality.samples / 2)
        command_say("most stacks have a frame without a name: 'pmflamegraph doctor -p PID' says "
                    "which debug files are missing");
    FILE *out = order->command ? stderr : stdout;
    top_write(profile, HOTTEST_FUNCTIONS, out);
    AUTO(buffer_release) struct buffer places = { 0 };
    if (*url)
        buffer_printf(&places, "Stored at %s\n", url);
    ARRAY_EACH (path, &order->delivery.paths)
        buffer_printf(&places, "Written to %s\n", *path);
    command_print_lines(out, buffer_text(&places));
    return NULL;
}

/* What was collected before a failure is still delivered. The failure is the error. */
static struct error *deliver_despite(struct error *failure, const struct order *order,
                                     struct profile *profile, const char *url)
{
    struct error *err = deliver(order, profile, url);
    if (!failure)
        return err;
    if (err)
        command_say("%s", err->message);
    error_free(err);
    return failure;
}

static struct error *record_through_agent(struct order *order)
{
    AUTO(agent_free) struct agent *agent = NULL;
    AUTO(buffer_release) struct buffer id = { 0 };
    TRY(agent_connect(&order->source, &agent));
    /* Not sooner, so that Ctrl-C ends a wait for a host that does not answer. */
    AUTO(close) int signals = -1;
    TRY(signals_open(&signals));
    TRY(remote_start(agent, order->request, &id));
    if (order->detach && !order->request->dry_run) {
        command_print_lines(stdout, buffer_text(&id));
        return NULL;
    }
    AUTO(catalog_release) struct catalog catalog = { 0 };
    struct job *job;
    TRY(remote_wait(agent, buffer_text(&id), signals, &catalog, &job));
    if (job_is_uploading(job))
        command_say("the upload goes on: 'pmflamegraph jobs' shows how job %s fares", job->id);
    AUTO(error_free) struct error *failure = job_failure(job);
    command_print_lines(stdout, job->plan);
    if (order->request->dry_run || (failure && !job->started_ns))
        return take(&failure);
    AUTO(profile_free) struct profile *profile = NULL;
    TRY(remote_profile(agent, job, &order->delivery.filter, &profile));
    return deliver_despite(take(&failure), order, profile, job->url);
}

static struct error *record_on_host(const void *context, struct agent *agent, struct visit *visit)
{
    const struct order *order = context;
    if (signals_next_stop(visit->signals, &(struct signalfd_siginfo){ 0 }))
        return error_new(ERROR_FAILED, "it answered only after the recording was ended");
    AUTO(buffer_release) struct buffer id = { 0 };
    TRY(remote_start(agent, order->request, &id));
    if (order->detach && !order->request->dry_run) {
        buffer_add_text(&visit->text, buffer_text(&id));
        return NULL;
    }
    AUTO(catalog_release) struct catalog catalog = { 0 };
    struct job *job;
    TRY(hosts_wait(agent, buffer_text(&id), visit, &catalog, &job));
    buffer_add_text(&visit->text, job->plan);
    if (!order->request->dry_run && job->started_ns)
        TRY(remote_profile(agent, job, &order->delivery.filter, &visit->profile));
    return job_failure(job);
}

/* For a graph that is stored nowhere else. */
static struct error *need_a_path(struct order *order)
{
    if (order->delivery.paths.count || order->request->dry_run || order->detach)
        return NULL;
    char stamp[32];
    strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", localtime(&(time_t){ time(NULL) }));
    snprintf(order->default_path, sizeof(order->default_path), "flamegraph-%s-%d.svg", stamp,
             getpid());
    *ARRAY_PUSH(&order->delivery.paths) = order->default_path;
    return delivery_check(&order->delivery);
}

static struct error *record_on_fleet(struct order *order)
{
    TRY(need_a_path(order));
    AUTO(fleet_release) struct fleet fleet = { 0 };
    struct hosts_errand errand = { record_on_host, order, .can_finish_early = true };
    TRY(hosts_ask(&order->hosts, &order->source, errand, &fleet));
    if (order->detach || order->request->dry_run)
        return report_lines(&fleet);
    AUTO(profile_free) struct profile *sum = NULL;
    TRY(report_sum(&fleet, order->hosts.by_host, &sum));
    return deliver(order, sum, "");
}

static struct error *record_here(struct order *order, struct launch *launch, int signals)
{
    TRY(need_a_path(order));
    AUTO(profile_free) struct profile *profile = NULL;
    struct error *failure =
        recording_run(order->request, &order->delivery.filter, launch, signals, &profile);
    if (!profile)
        return failure;
    if (failure)
        profile_notef(profile, "The recording is incomplete: %s", failure->message);
    return deliver_despite(failure, order, profile, "");
}

static struct error *record_launched(struct order *order, int signals)
{
    struct launch launch;
    TRY(launch_hold(order->command, &launch));
    char pid[16];
    snprintf(pid, sizeof(pid), "%d", launch.pid);
    struct error *err = add_key(order, KEY_PID, pid);
    if (!request_has(order->request, KEY_SECONDS))
        order->request->seconds = 0;
    if (!err)
        err = record_here(order, &launch, signals);
    bool released = launch.gate < 0;
    launch_wait(&launch, signals);
    if (!released || !launch.exit_status)
        return err;
    if (err)
        command_say("%s", err->message);
    error_free(err);
    command_exit_status = launch.exit_status;
    return NULL;
}

static struct error *run(int argc, char **argv)
{
    AUTO(order_release) struct order order = { .request = request_new() };
    TRY(parse(argc, argv, &order));
    pcp_add_environment(&order.source);
    TRY(check(&order));
    if (hosts_are_a_fleet(&order.hosts, &order.source))
        return record_on_fleet(&order);
    if (!order.local)
        return record_through_agent(&order);
    AUTO(close) int signals = -1;
    TRY(signals_open(&signals));
    return order.command ? record_launched(&order, signals) : record_here(&order, NULL, signals);
}

const struct command record_command = {
    .name = "record",
    .summary = "profile a process, through the agent or --local",
    .help =
        "Usage: pmflamegraph record [-h HOST]... [--detach] [--dry-run] KEY=VALUE... [-o FILE]\n"
        "       pmflamegraph record --local KEY=VALUE... [-o FILE] [-- COMMAND...]\n"
        "\n"
        "Targets: pid=N[,N...]  tid=N  comm=NAME  cgroup=PATH  unit=NAME  container=ID\n"
        "         scope=host, or a running job's last seconds: from=JOB  last=N\n"
        "Kinds:   kind=cpu|offcpu|wall|csw|pagefault|event|vfs|vfs-latency|latency\n"
        "         event=NAME  minwait=10ms  period=N  function=NAME  io=both|read|write\n"
        "Stacks:  stacks=both|user|kernel  frames=mixed|native|script  threads=no|yes\n"
        "         inlines=yes|no  lines=no|yes\n"
        "Job:     seconds=15  hz=99  attach=auto|task|cpu|host  dryrun=no|yes  name=LABEL  "
        "token=WORD\n"
        "Graph:   title=TEXT  colors=mixed|offcpu|wall|vfs|hot|mem|io|wakeup|chain|java|js|perl\n"
        "         or colors=red|green|blue|aqua|yellow|purple|orange\n"
        "\n"
        "  --local              run the collector here, with no pmcd\n"
        "  --detach             print the job's id, and do not wait for it\n"
        "  --dry-run            show what would be opened, and sample nothing\n"
        "  --container ID       the same as container=ID\n" PCP_HOST_HELP HOSTS_HELP
            HOSTS_FRAME_HELP DELIVERY_HELP,
    .run = run,
};
