/* pmflamegraph record: takes a profile, through the agent or with a collector of its own.
 * pmflamegraph dump: the same, of kind=dump. */
#include "common/command.h"
#include "common/output_options.h"
#include "common/signals.h"
#include "fleet/hosts.h"
#include "fleet/report.h"
#include "live/agent_jobs.h"
#include "local/local_job.h"

#include "analysis/dump_report.h"
#include "analysis/top.h"
#include "export/output.h"
#include "request/rules.h"

#include <ctype.h>

/* A command may be over in a fraction of a second. */
#define COMMAND_HZ "999"

enum {
    HOTTEST_FUNCTIONS = 10,
    OPTION_LOCAL = 256,
    OPTION_DETACH,
    OPTION_DRY_RUN,
    OPTION_CONTAINER,
};

struct invocation {
    struct pcp_options source;
    struct hosts_options hosts;
    struct output_options output;
    struct request *request;
    char **command; /* after "--", or NULL */
    bool local, detach;
    char default_path[64];
};

static void invocation_release(struct invocation *invocation)
{
    pcp_options_release(&invocation->source);
    hosts_options_release(&invocation->hosts);
    output_options_release(&invocation->output);
    request_free(invocation->request);
}
DEFINE_AUTO_VALUE(invocation_release, struct invocation)

static struct error *add_key(struct invocation *invocation, enum request_key key, const char *value)
{
    AUTO(free) char *word = xasprintf("%s=%s", request_key_name(key), value);
    return request_add_word(invocation->request, word);
}

static struct error *take_operand(struct invocation *invocation, const char *word)
{
    if (invocation->local && !strchr(word, '=') && !isdigit((unsigned char)*word))
        return error_new(ERROR_USAGE, "a word is not key=value: put -- before a command to run");
    return request_add_word(invocation->request, word);
}

static struct error *take_option(struct invocation *invocation, int option)
{
    if (option == OPTION_LOCAL)
        invocation->local = true;
    else if (option == OPTION_DETACH)
        invocation->detach = true;
    else if (option == OPTION_DRY_RUN)
        return invocation->request->dry_run ? NULL : add_key(invocation, KEY_DRYRUN, "yes");
    else if (option == OPTION_CONTAINER)
        return add_key(invocation, KEY_CONTAINER, optarg);
    else if (option == COMMAND_OPERAND)
        return take_operand(invocation, optarg);
    else if (hosts_owns(option))
        return hosts_option(&invocation->hosts, &invocation->source, option, optarg);
    else if (!pcp_option(&invocation->source, option, optarg))
        return output_options_option(&invocation->output, option, optarg);
    return NULL;
}

static struct error *parse(int argc, char **argv, struct invocation *invocation)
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
        OUTPUT_OPTIONS_OPTIONS,
        { 0 },
    };
    struct error *err = NULL;
    const char *letters = "-h:" PCP_LETTERS OUTPUT_OPTIONS_LETTERS;
    for (int option; (option = command_next_option(argc, argv, letters, options, &err)) != -1;)
        TRY(take_option(invocation, option));
    TRY(err);
    if (optind < argc)
        invocation->command = argv + optind;
    const char *container = getenv("PCP_CONTAINER");
    if (container && *container && !invocation->request->container && !invocation->command)
        TRY(add_key(invocation, KEY_CONTAINER, container));
    return NULL;
}

static struct error *check(const struct invocation *invocation)
{
    const struct request *request = invocation->request;
    if (invocation->command && !invocation->local)
        return error_new(ERROR_USAGE, "the agent runs no commands: add --local");
    if (invocation->local &&
        (invocation->source.hosts.count || invocation->detach || invocation->hosts.by_host))
        return error_new(ERROR_USAGE, "%s needs the agent: leave out --local",
                         invocation->detach          ? "--detach"
                         : invocation->hosts.by_host ? "--by-host"
                                                     : "-h");
    if (invocation->local && request->from)
        return error_new(ERROR_USAGE, "from= names a job of the agent: leave out --local");
    if (invocation->detach && invocation->output.paths.count)
        return error_new(ERROR_USAGE, "--detach does not wait for a profile to write: leave out "
                                      "-o, and use 'pmflamegraph get JOB -o FILE' later");
    if (invocation->command && (request->pids.count || request->tid || request_is_wide(request)))
        return error_new(ERROR_USAGE, "the command after -- is the target: name no other");
    if (!invocation->command)
        TRY(request_check_target(request));
    return output_options_check(&invocation->output);
}

/* For a profile that is stored nowhere else. */
static struct error *rescue(struct error *failure, const struct profile *profile)
{
    AUTO(free) char *path = xasprintf("%s/flamegraph-XXXXXX.pb.gz", getenv("TMPDIR") ?: "/tmp");
    AUTO(close) int fd = mkstemps(path, strlen(".pb.gz"));
    if (fd < 0)
        return failure;
    AUTO(error_free) struct error *err = output_save(NULL, profile, NULL, path);
    if (err)
        unlink(path);
    else
        failure->advice =
            xasprintf("The profile is kept in %s: 'pmflamegraph render' draws it.", path);
    return failure;
}

/* Shows the hottest functions and where the graph is; on standard error if a command has ours. */
static struct error *deliver(const struct invocation *invocation, struct profile *profile,
                             const char *url)
{
    struct error *unsaved = output_options_save(&invocation->output, profile);
    if (unsaved)
        return invocation->local ? rescue(unsaved, profile) : unsaved;
    FILE *out = invocation->command ? stderr : stdout;
    if (dump_report_suits(profile))
        dump_report_write(profile, out);
    else
        top_write(profile, HOTTEST_FUNCTIONS, out);
    AUTO(buffer_release) struct buffer places = { 0 };
    if (*url)
        buffer_printf(&places, "Stored at %s\n", url);
    ARRAY_EACH (path, &invocation->output.paths)
        buffer_printf(&places, "Written to %s\n", *path);
    command_print_lines(out, buffer_text(&places));
    return NULL;
}

/* What was collected before a failure is still delivered. The failure is the error. */
static struct error *deliver_despite(struct error *failure, const struct invocation *invocation,
                                     struct profile *profile, const char *url)
{
    struct error *err = deliver(invocation, profile, url);
    if (!failure)
        return err;
    if (err)
        command_say("%s", err->message);
    error_free(err);
    return failure;
}

static struct error *record_through_agent(struct invocation *invocation)
{
    AUTO(agent_free) struct agent *agent = NULL;
    AUTO(buffer_release) struct buffer id = { 0 };
    TRY(agent_connect(&invocation->source, &agent));
    /* Not sooner, so that Ctrl-C ends a wait for a host that does not answer. */
    AUTO(close) int signals = -1;
    TRY(signals_open(&signals));
    TRY(remote_start(agent, invocation->request, &id));
    if (invocation->detach && !invocation->request->dry_run) {
        command_print_lines(stdout, buffer_text(&id));
        return NULL;
    }
    AUTO(catalog_release) struct catalog catalog = { 0 };
    struct listed_job *job;
    TRY(remote_wait(agent, buffer_text(&id), signals, &catalog, &job));
    if (job_is_uploading(job))
        command_say("the upload goes on: 'pmflamegraph jobs' shows how job %s fares", job->id);
    AUTO(error_free) struct error *failure = job_failure(job);
    command_print_lines(stdout, job->plan);
    if (invocation->request->dry_run || (failure && !job->started_ns))
        return take(&failure);
    AUTO(profile_free) struct profile *profile = NULL;
    TRY(remote_profile(agent, job, &invocation->output.filter, &profile));
    return deliver_despite(take(&failure), invocation, profile, job->url);
}

static struct error *record_on_host(const void *context, struct agent *agent, struct visit *visit)
{
    const struct invocation *invocation = context;
    if (signals_next_stop(visit->signals, &(struct signalfd_siginfo){ 0 }))
        return error_new(ERROR_FAILED, "it answered only after the recording was ended");
    AUTO(buffer_release) struct buffer id = { 0 };
    TRY(remote_start(agent, invocation->request, &id));
    if (invocation->detach && !invocation->request->dry_run) {
        buffer_add_text(&visit->text, buffer_text(&id));
        return NULL;
    }
    AUTO(catalog_release) struct catalog catalog = { 0 };
    struct listed_job *job;
    TRY(hosts_wait(agent, buffer_text(&id), visit, &catalog, &job));
    buffer_add_text(&visit->text, job->plan);
    if (!invocation->request->dry_run && job->started_ns)
        TRY(remote_profile(agent, job, &invocation->output.filter, &visit->profile));
    return job_failure(job);
}

/* For a graph that is stored nowhere else. */
static struct error *need_a_path(struct invocation *invocation)
{
    if (invocation->output.paths.count || invocation->request->dry_run || invocation->detach ||
        invocation->request->kind->is_dump)
        return NULL;
    char stamp[32];
    strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", localtime(&(time_t){ time(NULL) }));
    snprintf(invocation->default_path, sizeof(invocation->default_path), "flamegraph-%s-%d.svg",
             stamp, getpid());
    *ARRAY_PUSH(&invocation->output.paths) = invocation->default_path;
    return output_options_check(&invocation->output);
}

static struct error *record_on_fleet(struct invocation *invocation)
{
    TRY(need_a_path(invocation));
    AUTO(fleet_release) struct fleet fleet = { 0 };
    struct hosts_fleet_task task = { record_on_host, invocation, .can_finish_early = true };
    TRY(hosts_ask(&invocation->hosts, &invocation->source, task, &fleet));
    if (invocation->detach || invocation->request->dry_run)
        return report_lines(&fleet);
    AUTO(profile_free) struct profile *sum = NULL;
    TRY(report_sum(&fleet, invocation->hosts.by_host, &invocation->output.filter, &sum));
    return deliver(invocation, sum, "");
}

static struct error *record_here(struct invocation *invocation, struct launch *launch, int signals)
{
    TRY(need_a_path(invocation));
    AUTO(profile_free) struct profile *profile = NULL;
    struct error *failure =
        local_job_run(invocation->request, &invocation->output.filter, launch, signals, &profile);
    if (!profile)
        return failure;
    if (failure)
        profile_notef(profile, "The recording is incomplete: %s", failure->message);
    return deliver_despite(failure, invocation, profile, "");
}

static struct error *record_launched(struct invocation *invocation, int signals)
{
    struct launch launch;
    TRY(launch_hold(invocation->command, &launch));
    char pid[16];
    snprintf(pid, sizeof(pid), "%d", launch.pid);
    struct error *err = add_key(invocation, KEY_PID, pid);
    if (!request_has(invocation->request, KEY_SECONDS))
        invocation->request->seconds = 0;
    if (!err && invocation->request->kind == profile_kinds &&
        !request_has(invocation->request, KEY_HZ))
        err = add_key(invocation, KEY_HZ, COMMAND_HZ);
    if (!err)
        err = record_here(invocation, &launch, signals);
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

/* `kind` is NULL unless the subcommand stands for one. */
static struct error *record(int argc, char **argv, const char *kind)
{
    AUTO(invocation_release) struct invocation invocation = { .request = request_new() };
    TRY(parse(argc, argv, &invocation));
    if (kind && request_has(invocation.request, KEY_KIND))
        return error_new(ERROR_USAGE, "%s takes no kind=: use 'pmflamegraph record'", kind);
    if (kind)
        TRY(add_key(&invocation, KEY_KIND, kind));
    /* Its report has threads' names and frames' lines. */
    invocation.output.filter.keeps_everything |= invocation.request->kind->is_dump;
    pcp_add_environment(&invocation.source);
    TRY(check(&invocation));
    if (hosts_are_a_fleet(&invocation.hosts, &invocation.source))
        return record_on_fleet(&invocation);
    if (!invocation.local)
        return record_through_agent(&invocation);
    AUTO(close) int signals = -1;
    TRY(signals_open(&signals));
    return invocation.command ? record_launched(&invocation, signals)
                              : record_here(&invocation, NULL, signals);
}

static struct error *run(int argc, char **argv)
{
    return record(argc, argv, NULL);
}

static struct error *run_dump(int argc, char **argv)
{
    return record(argc, argv, "dump");
}

const struct command dump_command = {
    .name = "dump",
    .summary = "every thread's and task's stack, now, and what it waits for",
    .help = "Usage: pmflamegraph dump [-h HOST]... KEY=VALUE... [-o FILE]\n"
            "       pmflamegraph dump --local KEY=VALUE... [-o FILE]\n"
            "\n"
            "Prints equal stacks together, and names any deadlock. The target is not stopped.\n"
            "The targets and the other keys are those of record.\n"
            "\n"
            "Keys:    tasks=yes|no  (virtual threads, asyncio tasks and goroutines)\n"
            "         every=10s  (repeat until seconds= have passed, and add the dumps up)\n"
            "\n"
            "  --local              run the collector here, with no pmcd\n"
            "  --detach             print the job's id, and do not wait for it\n"
            "  --dry-run            show what would be opened, and read no stack\n"
            "  --container ID       the same as container=ID\n" PCP_HOST_HELP HOSTS_HELP
                HOSTS_FRAME_HELP OUTPUT_OPTIONS_HELP,
    .run = run_dump,
};

const struct command record_command = {
    .name = "record",
    .summary = "profile a process, through the agent or --local",
    .help =
        "Usage: pmflamegraph record [-h HOST]... [--detach] [--dry-run] KEY=VALUE... [-o FILE]\n"
        "       pmflamegraph record --local KEY=VALUE... [-o FILE] [-- COMMAND...]\n"
        "\n"
        "Targets: pid=N[,N...]  tid=N  comm=NAME  cgroup=PATH  unit=NAME  container=NAME\n"
        "         pod=[NAMESPACE/]NAME  namespace=NAME\n"
        "         scope=host, or a running job's last seconds: from=JOB  last=N\n"
        "         children=yes|no  (with pid=: the descendants that already run)\n"
        "Kinds:   kind=cpu|wall          time on a CPU; on and off it\n"
        "         kind=offcpu|offwake    time spent waiting; and who ended each sleep\n"
        "         kind=lock              time spent waiting for locks, and who held them\n"
        "         kind=heap|alloc        memory that is still held; all that was allocated\n"
        "         kind=disk|vfs          bytes to and from disks; of all reads and writes\n"
        "         kind=vfs-latency       time in reads and writes\n"
        "         kind=latency           time in the calls of function=NAME\n"
        "         kind=csw|pagefault     context switches; page faults\n"
        "         kind=event             the counter or tracepoint event=NAME\n"
        "         kind=dump              every thread's stack, once or every=10s\n"
        "         Some take minwait=10ms  period=N  io=both|read|write  tasks=yes|no\n"
        "         wakers=yes|no  probes=yes|no; see pmflamegraph(1).\n"
        "Stacks:  stacks=both|user|kernel  frames=mixed|native|script  threads=no|yes\n"
        "         inlines=yes|no  lines=no|yes\n"
        "Job:     seconds=15  hz=99  overhead=5%  attach=auto|task|cpu|host  dryrun=no|yes\n"
        "         name=LABEL  token=WORD\n"
        "Graph:   title=TEXT  colors=mixed|offcpu|wall|vfs|hot|mem|io|wakeup|chain|java|js|perl\n"
        "         or colors=lock|offwake|dump|red|green|blue|aqua|yellow|purple|orange\n"
        "\n"
        "  --local              run the collector here, with no pmcd\n"
        "  --detach             print the job's id, and do not wait for it\n"
        "  --dry-run            show what would be opened, and sample nothing\n"
        "  --container ID       the same as container=ID\n" PCP_HOST_HELP HOSTS_HELP
            HOSTS_FRAME_HELP OUTPUT_OPTIONS_HELP,
    .run = run,
};
