/* pmflamegraph get: the profile of one of the agent's jobs. */
#include "command.h"
#include "delivery.h"
#include "remote.h"

enum {
    OPTION_LAST = 256
};

static struct error *run(int argc, char **argv)
{
    static const struct option options[] = {
        { "last", required_argument, NULL, OPTION_LAST },
        PCP_HOST_OPTIONS,
        PCP_ZONE_OPTIONS,
        DELIVERY_OPTIONS,
        { 0 },
    };
    AUTO(pcp_options_release) struct pcp_options source = { 0 };
    AUTO(delivery_release) struct delivery delivery = { 0 };
    struct error *err = NULL;
    const char *letters = "h:" PCP_LETTERS DELIVERY_LETTERS;
    for (int option; (option = command_next_option(argc, argv, letters, options, &err)) != -1;) {
        if (option == OPTION_LAST)
            return error_new(ERROR_USAGE, "--last is not available in this version: get the whole "
                                          "job, or replay an archive with -S");
        if (!pcp_option(&source, option, optarg))
            TRY(delivery_option(&delivery, option, optarg));
    }
    TRY(err);
    if (argc - optind != 1)
        return error_new(ERROR_USAGE, "get takes one job: its id, its name or 'latest'");
    pcp_add_environment(&source);
    TRY(delivery_check(&delivery));

    AUTO(agent_free) struct agent *agent = NULL;
    AUTO(catalog_release) struct catalog catalog = { 0 };
    AUTO(profile_free) struct profile *profile = NULL;
    struct job *job;
    TRY(agent_connect(&source, &agent));
    TRY(agent_find(agent, argv[optind], &catalog, &job));
    TRY(remote_profile(agent, job, &delivery.filter, &profile));
    return delivery_save_or_print(&delivery, profile);
}

const struct command get_command = {
    .name = "get",
    .summary = "fetch the profile of a job, finished or running",
    .help = "Usage: pmflamegraph get [-h HOST] JOB [-o FILE]\n"
            "\n"
            "JOB is an id, a name or 'latest'. Without -o, folded stacks go to standard output.\n"
            "\n" PCP_HOST_HELP DELIVERY_HELP,
    .run = run,
};
