/* pmflamegraph replay: a profile from the event records in PCP archives. */
#include "archive/denied_logger.h"
#include "archive/job_search.h"
#include "common/command.h"
#include "common/output_options.h"
#include "fleet/hosts.h"
#include "fleet/logs.h"
#include "fleet/report.h"

#include <sys/param.h>

enum {
    OPTION_JOB = 256
};

struct invocation {
    struct pcp_options source;
    struct output_options output;
    struct request *keys;
    struct conditions where;
    const char *job, *start, *end;
    bool by_host;
};

static void invocation_release(struct invocation *invocation)
{
    pcp_options_release(&invocation->source);
    output_options_release(&invocation->output);
    request_free(invocation->keys);
    conditions_release(&invocation->where);
}
DEFINE_AUTO_VALUE(invocation_release, struct invocation)

/* A wildcard after -a puts archives among the words. A path may hold "=", but a key no slash. */
static struct error *take_operand(struct invocation *invocation, const char *word)
{
    if (word[strcspn(word, "=/")] == '=')
        return selection_add_word(invocation->keys, &invocation->output.filter.view, word);
    pcp_option(&invocation->source, 'a', word);
    return NULL;
}

static struct error *take_option(struct invocation *invocation, int option)
{
    if (option == OPTION_JOB && invocation->job)
        return error_new(ERROR_USAGE, "--job is given twice: keep one, or select by name= or time");
    if (option == OPTION_JOB)
        invocation->job = optarg;
    else if (option == HOSTS_OPTION_BY_HOST)
        invocation->by_host = true;
    else if (option == 'S')
        invocation->start = optarg;
    else if (option == 'T')
        invocation->end = optarg;
    else if (!pcp_option(&invocation->source, option, optarg))
        return output_options_option(&invocation->output, option, optarg);
    return NULL;
}

static struct error *parse(int argc, char **argv, struct invocation *invocation)
{
    static const struct option options[] = {
        { "job", required_argument, NULL, OPTION_JOB },
        { "start", required_argument, NULL, 'S' },
        { "finish", required_argument, NULL, 'T' },
        PCP_ARCHIVE_OPTIONS,
        HOSTS_FRAME_OPTION,
        PCP_ZONE_OPTIONS,
        OUTPUT_OPTIONS_OPTIONS,
        { 0 },
    };
    invocation->start = getenv("PCP_START_TIME");
    invocation->end = getenv("PCP_FINISH_TIME");
    struct error *err = NULL;
    const char *letters = "a:S:T:" PCP_LETTERS OUTPUT_OPTIONS_LETTERS;
    for (int option; (option = command_next_option(argc, argv, letters, options, &err)) != -1;)
        TRY(take_option(invocation, option));
    TRY(err);
    pcp_add_environment(&invocation->source);
    if (!invocation->source.archives.count)
        return error_new(ERROR_USAGE, "replay needs an archive or a directory of them: give -a");
    while (optind < argc)
        TRY(take_operand(invocation, argv[optind++]));
    return output_options_check(&invocation->output);
}

struct replay {
    const struct invocation *invocation;
    struct archives *archives;
    struct selection selection;
};

/* All the archives are of one host. */
static struct error *replay_host(const struct replay *replay, const char *name,
                                 struct profile **profile)
{
    TRY(archives_check_records(replay->archives, name));
    AUTO(error_free)
    struct error *err = job_search_replay(replay->archives, replay->selection,
                                          &replay->invocation->output.filter, profile);
    if (err && err->kind == ERROR_NOT_FOUND)
        TRY(refusal_in(replay->archives));
    return take(&err);
}

static struct error *replay_member(const void *context, struct visit *visit)
{
    const struct replay *replay = context;
    logs_keep_own(visit, replay->archives);
    return replay_host(replay, "its archive", &visit->profile);
}

static struct error *replay_fleet(const struct replay *replay, struct fleet *fleet,
                                  struct profile **sum)
{
    long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    TRY(fleet_run(fleet, &(struct fleet_task){ replay_member, replay, .at_once = MAX(cpus, 1) }));
    /* Not every host runs what was selected. */
    ARRAY_EACH (member, &fleet->members)
        member->excused = member->error && member->error->kind == ERROR_NOT_FOUND;
    TRY(report_sum(fleet, replay->invocation->by_host, &replay->invocation->output.filter, sum));
    ARRAY_EACH (problem, &replay->archives->problems)
        profile_note(*sum, *problem);
    return NULL;
}

static struct error *run(int argc, char **argv)
{
    AUTO(invocation_release) struct invocation invocation = { .keys = request_new() };
    AUTO(archives_release) struct archives archives = { 0 };
    AUTO(fleet_release) struct fleet fleet = { 0 };
    AUTO(profile_free) struct profile *profile = NULL;
    TRY(parse(argc, argv, &invocation));
    TRY(logs_open(&invocation.source, &archives, &fleet));
    struct replay replay = { &invocation, &archives, selection_of(invocation.keys, NULL) };
    selection_take_conditions(&replay.selection, &invocation.output.filter, &invocation.where);
    replay.selection.job = invocation.job;
    TRY(archives_parse_window(&archives, invocation.start, invocation.end,
                              &replay.selection.window));
    TRY(fleet.members.count > 1 || invocation.by_host
            ? replay_fleet(&replay, &fleet, &profile)
            : replay_host(&replay, invocation.source.archives.items[0], &profile));
    return output_options_save_or_print(&invocation.output, profile);
}

const struct command replay_command = {
    .name = "replay",
    .summary = "make a profile from what pmlogger recorded",
    .help =
        "Usage: pmflamegraph replay -a ARCHIVE... [-S START] [-T END] [--job JOB] [KEY=VALUE...]\n"
        "                           [-o FILE]\n"
        "\n"
        "Selects by kind=KIND, name=NAME, and any LABEL=VALUE as --where does. frames= and\n"
        "lines=yes are --frames and --lines.\n"
        "The archives of several hosts are added up.\n"
        "Without -o, folded stacks go to standard output.\n"
        "\n" PCP_ARCHIVE_HELP "  --job JOB            only this job: an id, a name or 'latest'\n"
        "  -S, --start TIME     only samples taken from then on: @03:12, 90s, -5min\n"
        "  -T, --finish TIME    only samples taken before then; an offset counts from "
        "-S\n" HOSTS_FRAME_HELP PCP_ZONE_HELP OUTPUT_OPTIONS_HELP,
    .run = run,
};
