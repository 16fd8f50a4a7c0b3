/* pmflamegraph replay: a profile from the event records in PCP archives. */
#include "archive/denied_logger.h"
#include "common/command.h"
#include "common/output_options.h"
#include "fleet/hosts.h"
#include "fleet/logs.h"
#include "fleet/report.h"
#include "archive/job_search.h"

#include <sys/param.h>

enum {
    OPTION_JOB = 256
};

struct order {
    struct pcp_options source;
    struct delivery delivery;
    struct request *keys;
    const char *job, *start, *end;
    bool by_host;
};

static void order_release(struct order *order)
{
    pcp_options_release(&order->source);
    delivery_release(&order->delivery);
    request_free(order->keys);
}
DEFINE_AUTO_VALUE(order_release, struct order)

/* A wildcard after -a puts archives among the words. A path may hold "=", but a key no slash. */
static struct error *take_operand(struct order *order, const char *word)
{
    if (word[strcspn(word, "=/")] == '=')
        return request_add_word(order->keys, word);
    pcp_option(&order->source, 'a', word);
    return NULL;
}

static struct error *take_option(struct order *order, int option)
{
    if (option == OPTION_JOB && order->job)
        return error_new(ERROR_USAGE, "--job is given twice: keep one, or select by name= or time");
    if (option == OPTION_JOB)
        order->job = optarg;
    else if (option == HOSTS_OPTION_BY_HOST)
        order->by_host = true;
    else if (option == 'S')
        order->start = optarg;
    else if (option == 'T')
        order->end = optarg;
    else if (!pcp_option(&order->source, option, optarg))
        return delivery_option(&order->delivery, option, optarg);
    return NULL;
}

static struct error *parse(int argc, char **argv, struct order *order)
{
    static const struct option options[] = {
        { "job", required_argument, NULL, OPTION_JOB },
        { "start", required_argument, NULL, 'S' },
        { "finish", required_argument, NULL, 'T' },
        PCP_ARCHIVE_OPTIONS,
        HOSTS_FRAME_OPTION,
        PCP_ZONE_OPTIONS,
        DELIVERY_OPTIONS,
        { 0 },
    };
    order->start = getenv("PCP_START_TIME");
    order->end = getenv("PCP_FINISH_TIME");
    struct error *err = NULL;
    const char *letters = "a:S:T:" PCP_LETTERS DELIVERY_LETTERS;
    for (int option; (option = command_next_option(argc, argv, letters, options, &err)) != -1;)
        TRY(take_option(order, option));
    TRY(err);
    pcp_add_environment(&order->source);
    if (!order->source.archives.count)
        return error_new(ERROR_USAGE, "replay needs an archive or a directory of them: give -a");
    while (optind < argc)
        TRY(take_operand(order, argv[optind++]));
    TRY(selection_check_keys(order->keys));
    return delivery_check(&order->delivery);
}

struct replay {
    const struct order *order;
    struct archives *archives;
    struct selection selection;
};

/* All the archives are of one host. */
static struct error *replay_host(const struct replay *replay, const char *name,
                                 struct profile **profile)
{
    TRY(archives_check_records(replay->archives, name));
    AUTO(error_free)
    struct error *err = survey_replay(replay->archives, replay->selection,
                                      &replay->order->delivery.filter, profile);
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
    TRY(fleet_run(fleet, &(struct errand){ replay_member, replay, .at_once = MAX(cpus, 1) }));
    /* Not every host runs what was selected. */
    ARRAY_EACH (member, &fleet->members)
        member->excused = member->error && member->error->kind == ERROR_NOT_FOUND;
    TRY(report_sum(fleet, replay->order->by_host, sum));
    ARRAY_EACH (problem, &replay->archives->problems)
        profile_note(*sum, *problem);
    return NULL;
}

static struct error *run(int argc, char **argv)
{
    AUTO(order_release) struct order order = { .keys = request_new() };
    AUTO(archives_release) struct archives archives = { 0 };
    AUTO(fleet_release) struct fleet fleet = { 0 };
    AUTO(profile_free) struct profile *profile = NULL;
    TRY(parse(argc, argv, &order));
    TRY(logs_open(&order.source, &archives, &fleet));
    struct replay replay = { &order, &archives, selection_of(order.keys) };
    replay.selection.job = order.job;
    bool start_recurs;
    TRY(archives_parse_window(&archives, order.start, order.end, &replay.selection.window,
                              &start_recurs));
    if (start_recurs)
        command_say("-S %s is that time on the archives' first day: for another, give its date, as "
                    "in -S '@2026-03-14 03:12'",
                    order.start);
    TRY(fleet.members.count > 1 || order.by_host
            ? replay_fleet(&replay, &fleet, &profile)
            : replay_host(&replay, order.source.archives.items[0], &profile));
    return delivery_save_or_print(&order.delivery, profile);
}

const struct command replay_command = {
    .name = "replay",
    .summary = "make a profile from what pmlogger recorded",
    .help =
        "Usage: pmflamegraph replay -a ARCHIVE... [-S START] [-T END] [--job JOB] [KEY=VALUE...]\n"
        "                           [-o FILE]\n"
        "\n"
        "Selects by pid=N[,N...], tid=N, comm=NAME, cgroup=PATH, kind=KIND and name=LABEL.\n"
        "The archives of several hosts are added up.\n"
        "Without -o, folded stacks go to standard output.\n"
        "\n" PCP_ARCHIVE_HELP "  --job JOB            only this job: an id, a name or 'latest'\n"
        "  -S, --start TIME     only samples taken from then on: @03:12, 90s, -5min\n"
        "  -T, --finish TIME    only samples taken before then; an offset counts from "
        "-S\n" HOSTS_FRAME_HELP PCP_ZONE_HELP DELIVERY_HELP,
    .run = run,
};
