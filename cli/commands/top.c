/* pmflamegraph top: the hottest functions, live in the terminal. */
#include "common/command.h"
#include "common/filter_options.h"
#include "top/feeds.h"

#include "base/duration.h"
#include "base/text.h"
#include "request/rules.h"

#define DEFAULT_SPAN_NS (10 * NS_PER_SECOND)
#define LONGEST_SPAN_NS (10 * NS_PER_MINUTE)

enum {
    OPTION_LOCAL = 256,
    OPTION_LAST,
};

struct invocation {
    struct pcp_options source;
    struct filter filter;
    struct request *request;
    uint64_t span_ns, refresh_ns;
    bool local;
};

static void invocation_release(struct invocation *invocation)
{
    pcp_options_release(&invocation->source);
    filter_release(&invocation->filter);
    request_free(invocation->request);
}
DEFINE_AUTO_VALUE(invocation_release, struct invocation)

static struct error *parse_time(const char *option, const char *text, uint64_t *ns)
{
    if (duration_parse(text, NS_PER_SECOND, ns) && *ns >= NS_PER_SECOND && *ns <= LONGEST_SPAN_NS)
        return NULL;
    return error_new(ERROR_USAGE, "%s %.40s is out of range: give a time from 1s to 10min", option,
                     text);
}

static struct error *take_option(struct invocation *invocation, int option)
{
    if (option == OPTION_LOCAL)
        invocation->local = true;
    else if (option == OPTION_LAST)
        return parse_time("--last", optarg, &invocation->span_ns);
    else if (option == 't')
        return parse_time("-t", optarg, &invocation->refresh_ns);
    else if (!pcp_option(&invocation->source, option, optarg))
        return filter_option(&invocation->filter, option, optarg);
    return NULL;
}

static struct error *check(const struct invocation *invocation)
{
    const struct request *request = invocation->request;
    if (invocation->source.hosts.count > (invocation->local ? 0 : 1))
        return error_new(ERROR_USAGE, invocation->local ? "-h needs the agent: leave out --local"
                                                        : "top shows one host: give one -h");
    if (request->from || request->dry_run || filter_has_range(&invocation->filter))
        return error_new(ERROR_USAGE, "top shows what runs now: from=, dryrun= and --range are for "
                                      "'pmflamegraph record'");
    if (text_equal(request->kind->name, "heap"))
        return error_new(ERROR_USAGE, "kind=heap has a result only at its end: use 'pmflamegraph "
                                      "record', or kind=alloc");
    TRY(request_check_target(request));
    return view_check_labels(&invocation->filter.view, NULL);
}

static struct error *parse(int argc, char **argv, struct invocation *invocation)
{
    static const struct option options[] = {
        { "local", no_argument, NULL, OPTION_LOCAL },
        { "last", required_argument, NULL, OPTION_LAST },
        { "interval", required_argument, NULL, 't' },
        PCP_HOST_OPTIONS,
        FILTER_OPTIONS,
        { 0 },
    };
    struct error *err = NULL;
    for (int option; (option = command_next_option(argc, argv, "h:t:", options, &err)) != -1;)
        TRY(take_option(invocation, option));
    TRY(err);
    while (optind < argc)
        TRY(request_add_word(invocation->request, argv[optind++]));
    pcp_add_environment(&invocation->source);
    if (!request_has(invocation->request, KEY_SECONDS))
        invocation->request->seconds = 0;
    return check(invocation);
}

static struct error *run(int argc, char **argv)
{
    AUTO(invocation_release)
    struct invocation invocation = { .request = request_new(),
                                     .span_ns = DEFAULT_SPAN_NS,
                                     .refresh_ns = NS_PER_SECOND };
    TRY(parse(argc, argv, &invocation));
    AUTO(live_table_release)
    struct live_table table = { { invocation.request, filter_detail(&invocation.filter),
                                  .span_ns = invocation.span_ns },
                                &invocation.filter,
                                .refresh_ns = invocation.refresh_ns };
    table.recent.detail.frames = true;
    struct error *err = invocation.local
                            ? feed_from_collector(&table, invocation.request)
                            : feed_from_agent(&table, invocation.request, &invocation.source);
    live_table_end(&table);
    return err;
}

const struct command top_command = {
    .name = "top",
    .summary = "show the hottest functions, live in the terminal",
    .help = "Usage: pmflamegraph top [-h HOST | --local] [--last TIME] [-t TIME] KEY=VALUE...\n"
            "The keys are those of record. It runs until q, Ctrl-C or the end of seconds=.\n"
            "\n"
            "  --local              run the collector here, with no pmcd\n"
            "  --last TIME          show the samples of this much time (10s)\n"
            "  -t, --interval TIME  draw this often (1s)\n" PCP_HOST_HELP "\n" FILTER_HELP,
    .run = run,
};
