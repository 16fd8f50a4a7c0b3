/* pmflamegraph stop: ends one of the agent's jobs early. */
#include "common/command.h"
#include "fleet/hosts.h"
#include "fleet/report.h"
#include "live/agent_jobs.h"

/* One that was stopped in the queue has failed to run, as was asked. */
static struct error *outcome_of(const struct listed_job *job)
{
    return job->started_ns ? job_failure(job) : NULL;
}

static struct error *stop(const struct pcp_options *source, const char *word)
{
    AUTO(agent_free) struct agent *agent = NULL;
    AUTO(catalog_release) struct catalog catalog = { 0 };
    struct listed_job *job;
    TRY(agent_connect(source, &agent));
    TRY(agent_find(agent, word, &catalog, &job));
    AUTO(free) char *id = xstrdup(job->id);
    if (job_is_over(job))
        command_say("job %s had ended already", id);
    else
        TRY(remote_stop(agent, id));
    TRY(remote_wait(agent, id, -1, &catalog, &job));
    command_print_lines(stdout, job->url);
    return outcome_of(job);
}

static struct error *stop_on_host(const void *word, struct agent *agent, struct visit *visit)
{
    AUTO(catalog_release) struct catalog catalog = { 0 };
    struct listed_job *job;
    TRY(agent_find(agent, word, &catalog, &job));
    AUTO(free) char *id = xstrdup(job->id);
    TRY(remote_stop(agent, id));
    TRY(hosts_wait(agent, id, visit, &catalog, &job));
    buffer_add_text(&visit->text, *job->url ? job->url : job->upload);
    return outcome_of(job);
}

static struct error *run(int argc, char **argv)
{
    static const struct option options[] = { PCP_HOST_OPTIONS, HOSTS_OPTIONS, { 0 } };
    AUTO(pcp_options_release) struct pcp_options source = { 0 };
    AUTO(hosts_options_release) struct hosts_options hosts = { 0 };
    struct error *err = NULL;
    for (int option; (option = command_next_option(argc, argv, "h:", options, &err)) != -1;)
        if (!pcp_option(&source, option, optarg))
            TRY(hosts_option(&hosts, &source, option, optarg));
    TRY(err);
    if (argc - optind != 1)
        return error_new(ERROR_USAGE, "stop takes one job: its id, its name or 'latest'");
    pcp_add_environment(&source);
    if (!hosts_are_a_fleet(&hosts, &source))
        return stop(&source, argv[optind]);
    AUTO(fleet_release) struct fleet fleet = { 0 };
    TRY(hosts_ask(&hosts, &source,
                  (struct hosts_fleet_task){ stop_on_host, .context = argv[optind] }, &fleet));
    return report_lines(&fleet);
}

const struct command stop_command = {
    .name = "stop",
    .summary = "end a job early, keeping what it has",
    .help = "Usage: pmflamegraph stop [-h HOST]... JOB\n"
            "\n"
            "JOB is an id, a name or 'latest'. Waits for its graph, and prints where that is.\n"
            "\n" PCP_HOST_HELP HOSTS_HELP,
    .run = run,
};
