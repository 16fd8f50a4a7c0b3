/* pmflamegraph jobs: lists the agent's jobs, or an archive's. */
#include "archive/denied_logger.h"
#include "archive/job_search.h"
#include "common/command.h"
#include "fleet/hosts.h"
#include "fleet/logs.h"
#include "fleet/report.h"
#include "history/job_json.h"
#include "live/agent.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "base/spell.h"
#include "base/text.h"

#include <sys/param.h>

enum {
    OPTION_JSON = 256
};

enum column {
    COLUMN_HOST,
    COLUMN_ID,
    COLUMN_NAME,
    COLUMN_STATE,
    COLUMN_KIND,
    COLUMN_STARTED,
    COLUMN_SECONDS,
    COLUMN_SAMPLES,
    COLUMN_LOST,
    COLUMN_TARGET,
    COLUMN_COUNT
};

static void fill_row(const struct listed_job *job, struct buffer *cells)
{
    text_add_printable(&cells[COLUMN_HOST], job->host);
    text_add_printable(&cells[COLUMN_ID], job->id);
    text_add_printable(&cells[COLUMN_NAME], *job->name ? job->name : "-");
    text_add_printable(&cells[COLUMN_STATE], job->state);
    text_add_printable(&cells[COLUMN_KIND], job->kind);
    buffer_add_text(&cells[COLUMN_STARTED], job->started_ns ? pcp_time(job->started_ns).text : "-");
    if (job->started_ns && job->ended_ns >= job->started_ns)
        buffer_printf(&cells[COLUMN_SECONDS], "%.1f",
                      (double)(job->ended_ns - job->started_ns) / NS_PER_SECOND);
    else
        buffer_add_text(&cells[COLUMN_SECONDS], "-");
    spell_u64(&cells[COLUMN_SAMPLES], job->quality.samples);
    spell_u64(&cells[COLUMN_LOST], job->quality.lost);
    text_add_printable(&cells[COLUMN_TARGET], *job->target ? job->target : job->request);
    if (*job->error || *job->upload) {
        buffer_add_text(&cells[COLUMN_TARGET], ": ");
        text_add_printable(&cells[COLUMN_TARGET], *job->error ? job->error : job->upload);
    }
}

/* A listing is strings, each with its NUL: for a job, its JSON or else its cells. So those of
 * several hosts can be joined. */
static void add_to_listing(const struct catalog *catalog, bool json, struct buffer *listing)
{
    ARRAY_EACH (job, &catalog->jobs) {
        struct buffer cells[COLUMN_COUNT] = { 0 };
        if (json)
            job_json(cells, *job);
        else
            fill_row(*job, cells);
        for (enum column column = 0; column < (json ? 1 : COLUMN_COUNT); column++) {
            AUTO(free) char *cell = buffer_take_text(&cells[column]);
            buffer_add_string(listing, cell);
        }
    }
}

static void print_table(const struct buffer *listing, bool with_hosts)
{
    static const char headings[] =
        "HOST\0JOB\0NAME\0STATE\0KIND\0STARTED\0SECONDS\0SAMPLES\0LOST\0TARGET";
    AUTO(buffer_release) struct buffer table = { 0 };
    buffer_add(&table, headings, sizeof(headings));
    buffer_add(&table, listing->data, listing->size);

    int widths[COLUMN_COUNT] = { 0 };
    struct cursor cells = cursor_over(table.data, table.size);
    for (enum column column = 0; cursor_left(&cells); column = (column + 1) % COLUMN_COUNT) {
        int width = strlen(cursor_string(&cells));
        widths[column] = column == COLUMN_TARGET ? 0 : MAX(widths[column], width);
    }
    cursor_seek(&cells, 0);
    for (enum column column = 0; cursor_left(&cells); column = (column + 1) % COLUMN_COUNT) {
        const char *cell = cursor_string(&cells);
        if (column != COLUMN_HOST || with_hosts)
            printf("%*s%s", column < COLUMN_SECONDS ? -widths[column] : widths[column], cell,
                   column == COLUMN_TARGET ? "\n" : "  ");
    }
}

static void print_json(const struct buffer *listing)
{
    putchar('[');
    for (struct cursor objects = cursor_over(listing->data, listing->size);
         cursor_left(&objects);) {
        const char *object = cursor_string(&objects);
        printf("\n  %s%s", object, cursor_left(&objects) ? "," : "\n");
    }
    puts("]");
}

static void print_listing(const struct buffer *listing, bool json, bool with_hosts)
{
    if (json)
        print_json(listing);
    else
        print_table(listing, with_hosts);
}

static bool has_several_hosts(const struct catalog *catalog)
{
    const char *known = "";
    ARRAY_EACH (job, &catalog->jobs) {
        if (*known && *(*job)->host && !text_equal(known, (*job)->host))
            return true;
        known = *known ? known : (*job)->host;
    }
    return false;
}

static struct error *list_archives(const struct pcp_options *source, struct catalog *catalog)
{
    if (source->hosts.count)
        return error_new(ERROR_USAGE, "-h and -a name different sources: keep one");
    AUTO(archives_release) struct archives archives = { 0 };
    AUTO(fleet_release) struct fleet fleet = { 0 };
    TRY(logs_open(source, &archives, &fleet));
    TRY(archives_check_records(&archives, source->archives.items[0]));
    TRY(job_search_list(&archives, WINDOW_OPEN, catalog));
    ARRAY_EACH (problem, &archives.problems)
        command_say("%s", *problem);
    TRY(report_failures(&fleet));
    return catalog->jobs.count ? NULL : refusal_in(&archives);
}

static struct error *list_host(const struct pcp_options *source, struct catalog *catalog)
{
    AUTO(agent_free) struct agent *agent = NULL;
    TRY(agent_connect(source, &agent));
    return agent_list(agent, catalog);
}

static struct error *list_on_host(const void *json, struct agent *agent, struct visit *visit)
{
    AUTO(catalog_release) struct catalog catalog = { 0 };
    TRY(agent_list(agent, &catalog));
    add_to_listing(&catalog, *(const bool *)json, &visit->text);
    return NULL;
}

static struct error *list_fleet(const struct hosts_options *hosts, const struct pcp_options *source,
                                bool json)
{
    AUTO(fleet_release) struct fleet fleet = { 0 };
    TRY(hosts_ask(hosts, source, (struct hosts_fleet_task){ list_on_host, .context = &json },
                  &fleet));
    TRY(report_failures(&fleet));
    AUTO(buffer_release) struct buffer listing = { 0 };
    ARRAY_EACH (member, &fleet.members)
        buffer_add(&listing, member->text.data, member->text.size);
    print_listing(&listing, json, true);
    return NULL;
}

static struct error *run(int argc, char **argv)
{
    static const struct option options[] = {
        { "json", no_argument, NULL, OPTION_JSON },
        PCP_HOST_OPTIONS,
        HOSTS_OPTIONS,
        PCP_ARCHIVE_OPTIONS,
        PCP_ZONE_OPTIONS,
        { 0 },
    };
    AUTO(pcp_options_release) struct pcp_options source = { 0 };
    AUTO(hosts_options_release) struct hosts_options hosts = { 0 };
    struct error *err = NULL;
    bool json = false;
    for (int option;
         (option = command_next_option(argc, argv, "h:a:" PCP_LETTERS, options, &err)) != -1;)
        if (hosts_owns(option))
            TRY(hosts_option(&hosts, &source, option, optarg));
        else
            json |= !pcp_option(&source, option, optarg);
    TRY(err);
    if (optind < argc && !source.archives.count)
        return error_new(ERROR_USAGE, "'%s' is not an option: name a source with -h or -a",
                         argv[optind]);
    while (optind < argc)
        pcp_option(&source, 'a', argv[optind++]);
    pcp_add_environment(&source);
    if (!source.archives.count && hosts_are_a_fleet(&hosts, &source))
        return list_fleet(&hosts, &source, json);

    AUTO(catalog_release) struct catalog catalog = { 0 };
    TRY(source.archives.count ? list_archives(&source, &catalog) : list_host(&source, &catalog));
    AUTO(buffer_release) struct buffer listing = { 0 };
    add_to_listing(&catalog, json, &listing);
    print_listing(&listing, json, has_several_hosts(&catalog));
    return NULL;
}

const struct command jobs_command = {
    .name = "jobs",
    .summary = "list the agent's jobs, or an archive's",
    .help = "Usage: pmflamegraph jobs [-h HOST... | -a ARCHIVE...] [--json]\n"
            "\n"
            "  --json               print an array with an object for each job\n" PCP_HOST_HELP
                HOSTS_HELP PCP_ARCHIVE_HELP PCP_ZONE_HELP,
    .run = run,
};
