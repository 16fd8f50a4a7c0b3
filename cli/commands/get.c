/* pmflamegraph get: the profile of one of the agent's jobs. */
#include "common/command.h"
#include "common/output_options.h"
#include "fleet/hosts.h"
#include "fleet/report.h"
#include "live/agent_jobs.h"
#include "live/recent.h"

enum {
    OPTION_LAST = 256
};

struct wish {
    const char *job;
    const struct filter *filter;
    uint64_t last_ns; /* 0 for the whole job */
};

static struct error *get(struct agent *agent, const struct wish *wish, const struct listed_job *job,
                         struct profile **profile)
{
    return wish->last_ns ? recent_profile(agent, wish->job, wish->last_ns, wish->filter, profile)
                         : remote_profile(agent, job, wish->filter, profile);
}

static struct error *get_from_host(const void *context, struct agent *agent, struct visit *visit)
{
    const struct wish *wish = context;
    AUTO(catalog_release) struct catalog catalog = { 0 };
    struct listed_job *job;
    TRY(agent_find(agent, wish->job, &catalog, &job));
    visit_needs_time(visit);
    return get(agent, wish, job, &visit->profile);
}

static struct error *get_from_fleet(const struct hosts_options *hosts,
                                    const struct pcp_options *source, struct wish wish,
                                    struct profile **sum)
{
    AUTO(fleet_release) struct fleet fleet = { 0 };
    TRY(hosts_ask(hosts, source, (struct hosts_fleet_task){ get_from_host, .context = &wish },
                  &fleet));
    return report_sum(&fleet, hosts->by_host, wish.filter, sum);
}

static struct error *run(int argc, char **argv)
{
    static const struct option options[] = {
        { "last", required_argument, NULL, OPTION_LAST },
        PCP_HOST_OPTIONS,
        HOSTS_OPTIONS,
        HOSTS_FRAME_OPTION,
        PCP_ZONE_OPTIONS,
        OUTPUT_OPTIONS_OPTIONS,
        { 0 },
    };
    AUTO(pcp_options_release) struct pcp_options source = { 0 };
    AUTO(output_options_release) struct output_options output = { 0 };
    AUTO(hosts_options_release) struct hosts_options hosts = { 0 };
    struct wish wish = { .filter = &output.filter };
    struct error *err = NULL;
    const char *letters = "h:" PCP_LETTERS OUTPUT_OPTIONS_LETTERS;
    for (int option; (option = command_next_option(argc, argv, letters, options, &err)) != -1;) {
        if (option == OPTION_LAST)
            TRY(recent_parse(optarg, &wish.last_ns));
        else if (hosts_owns(option))
            TRY(hosts_option(&hosts, &source, option, optarg));
        else if (!pcp_option(&source, option, optarg))
            TRY(output_options_option(&output, option, optarg));
    }
    TRY(err);
    if (argc - optind != 1)
        return error_new(ERROR_USAGE, "get takes one job: its id, its name or 'latest'");
    wish.job = argv[optind];
    pcp_add_environment(&source);
    TRY(output_options_check(&output));

    AUTO(agent_free) struct agent *agent = NULL;
    AUTO(catalog_release) struct catalog catalog = { 0 };
    AUTO(profile_free) struct profile *profile = NULL;
    if (hosts_are_a_fleet(&hosts, &source)) {
        TRY(get_from_fleet(&hosts, &source, wish, &profile));
        return output_options_save_or_print(&output, profile);
    }
    struct listed_job *job;
    TRY(agent_connect(&source, &agent));
    TRY(agent_find(agent, argv[optind], &catalog, &job));
    TRY(get(agent, &wish, job, &profile));
    return output_options_save_or_print(&output, profile);
}

const struct command get_command = {
    .name = "get",
    .summary = "fetch the profile of a job, finished or running",
    .help = "Usage: pmflamegraph get [-h HOST]... JOB [--last TIME] [-o FILE]\n"
            "\n"
            "JOB is an id, a name or 'latest'. Without -o, folded stacks go to standard output.\n"
            "\n"
            "  --last TIME          only its last 90s or 5min, even across restarts of a "
            "continuous job\n" PCP_HOST_HELP HOSTS_HELP HOSTS_FRAME_HELP OUTPUT_OPTIONS_HELP,
    .run = run,
};
