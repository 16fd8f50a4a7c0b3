/* pmflamegraph jobs: lists the agent's jobs, or an archive's. */
#include "command.h"
#include "history/survey.h"
#include "pmapi/agent.h"

#include "base/clock.h"
#include "base/spell.h"
#include "base/text.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    OPTION_JSON = 256
};

enum column {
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

struct row {
    struct buffer cells[COLUMN_COUNT];
};

static void fill_row(const struct job *job, struct buffer *cells)
{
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
    if (*job->error) {
        buffer_add_text(&cells[COLUMN_TARGET], ": ");
        text_add_printable(&cells[COLUMN_TARGET], job->error);
    }
}

static void print_table(const struct catalog *catalog)
{
    static const char *const headings[COLUMN_COUNT] = {
        "JOB", "NAME", "STATE", "KIND", "STARTED", "SECONDS", "SAMPLES", "LOST", "TARGET",
    };
    size_t count = catalog->jobs.count + 1;
    AUTO(free) struct row *rows = xcalloc(count, sizeof(*rows));
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        buffer_add_text(&rows[0].cells[column], headings[column]);
    for (size_t i = 1; i < count; i++)
        fill_row(catalog->jobs.items[i - 1], rows[i].cells);

    int widths[COLUMN_COUNT] = { 0 };
    for (size_t i = 0; i < count; i++)
        for (enum column column = 0; column < COLUMN_TARGET; column++)
            widths[column] = MAX(widths[column], (int)rows[i].cells[column].size);
    for (size_t i = 0; i < count; i++) {
        for (enum column column = 0; column < COLUMN_COUNT; column++) {
            AUTO(free) char *cell = buffer_take_text(&rows[i].cells[column]);
            printf("%*s%s", column < COLUMN_SECONDS ? -widths[column] : widths[column], cell,
                   column == COLUMN_TARGET ? "\n" : "  ");
        }
    }
}

static void add_json_time(struct buffer *out, const char *key, uint64_t time_ns)
{
    buffer_printf(out, "\"%s\": %s", key, time_ns ? "\"" : "null, ");
    if (time_ns) {
        spell_time(out, time_ns);
        buffer_add_text(out, "\", ");
    }
}

static void add_json_job(struct buffer *out, const struct job *job)
{
    const char *const texts[][2] = {
        { "id", job->id },         { "name", job->name },       { "state", job->state },
        { "kind", job->kind },     { "request", job->request }, { "host", job->host },
        { "target", job->target }, { "owner", job->owner },     { "url", job->url },
        { "error", job->error },
    };
    buffer_add_char(out, '{');
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        buffer_printf(out, "\"%s\": ", texts[i][0]);
        spell_json(out, texts[i][1], strlen(texts[i][1]));
        buffer_add_text(out, ", ");
    }
    add_json_time(out, "start", job->started_ns);
    add_json_time(out, "end", job_is_over(job) ? job->ended_ns : 0);
    const struct quality *quality = &job->quality;
    buffer_printf(out,
                  "\"progress\": %" PRIu64 ", \"samples\": %" PRIu64 ", \"lost\": %" PRIu64
                  ", \"truncated\": %" PRIu64 ", \"unnamed\": %" PRIu64 ", \"late\": %" PRIu64 "}",
                  job->progress, quality->samples, quality->lost, quality->truncated,
                  quality->unnamed, quality->late);
}

static void print_json(const struct catalog *catalog)
{
    AUTO(buffer_release) struct buffer out = { 0 };
    ARRAY_EACH (job, &catalog->jobs) {
        buffer_add_text(&out, out.size ? ",\n  " : "\n  ");
        add_json_job(&out, *job);
    }
    printf("[%s%s]\n", buffer_text(&out), out.size ? "\n" : "");
}

static struct error *list_archives(const struct pcp_options *source, struct catalog *catalog)
{
    if (source->hosts.count)
        return error_new(ERROR_USAGE, "-h and -a name different sources: keep one");
    AUTO(archives_release) struct archives archives = { 0 };
    TRY(archives_open(source, &archives));
    TRY(survey_jobs(&archives, catalog));
    ARRAY_EACH (problem, &archives.problems)
        command_say("%s", *problem);
    return NULL;
}

static struct error *list_host(const struct pcp_options *source, struct catalog *catalog)
{
    AUTO(agent_free) struct agent *agent = NULL;
    TRY(agent_connect(source, &agent));
    return agent_list(agent, catalog);
}

static struct error *run(int argc, char **argv)
{
    static const struct option options[] = {
        { "json", no_argument, NULL, OPTION_JSON },
        PCP_HOST_OPTIONS,
        PCP_ARCHIVE_OPTIONS,
        PCP_ZONE_OPTIONS,
        { 0 },
    };
    AUTO(pcp_options_release) struct pcp_options source = { 0 };
    struct error *err = NULL;
    bool json = false;
    for (int option;
         (option = command_next_option(argc, argv, "h:a:" PCP_LETTERS, options, &err)) != -1;)
        json |= !pcp_option(&source, option, optarg);
    TRY(err);
    if (optind < argc && !source.archives.count)
        return error_new(ERROR_USAGE, "'%s' is not an option: name a source with -h or -a",
                         argv[optind]);
    while (optind < argc)
        pcp_option(&source, 'a', argv[optind++]);
    pcp_add_environment(&source);

    AUTO(catalog_release) struct catalog catalog = { 0 };
    TRY(source.archives.count ? list_archives(&source, &catalog) : list_host(&source, &catalog));
    (json ? print_json : print_table)(&catalog);
    return NULL;
}

const struct command jobs_command = {
    .name = "jobs",
    .summary = "list the agent's jobs, or an archive's",
    .help = "Usage: pmflamegraph jobs [-h HOST | -a ARCHIVE...] [--json]\n"
            "\n"
            "  --json               print an array with an object for each job\n" PCP_HOST_HELP
                PCP_ARCHIVE_HELP PCP_ZONE_HELP,
    .run = run,
};
