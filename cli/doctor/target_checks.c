#include "doctor/target_checks.h"

#include "common/command.h"
#include "common/helper_program.h"
#include "doctor/debug_packages.h"

#include "base/names.h"
#include "base/text.h"

#define DETAIL_INDENT "    "

enum {
    MOST_PROGRAMS = 20
};

/* A line of the report, or a remedy that a package may better. */
struct line {
    char *text;
    char *path; /* only of such a remedy */
};

/* The package manager is slow, so it is asked once, when all is known. */
struct report {
    ARRAY(struct line) lines;
    ARRAY(char *) pids;
};

static void report_release(struct report *report)
{
    ARRAY_EACH (line, &report->lines) {
        free(line->text);
        free(line->path);
    }
    free(report->lines.items);
    ARRAY_EACH (pid, &report->pids)
        free(*pid);
    free(report->pids.items);
}
DEFINE_AUTO_VALUE(report_release, struct report)

static void add_pid(void *context, const struct message *message)
{
    struct report *report = context;
    if (message->type == MESSAGE_PLAN)
        *ARRAY_PUSH(&report->pids) = xasprintf("pid=%s", message->text);
}

static void add_line(void *context, const struct message *message)
{
    struct report *report = context;
    if (message->type == MESSAGE_PLAN)
        *ARRAY_PUSH(&report->lines) = (struct line){ xstrdup(message->text), NULL };
    if (message->type == MESSAGE_ORIGIN && *message->origin.path == '/')
        *ARRAY_PUSH(&report->lines) =
            (struct line){ xstrdup(message->origin.frame), xstrdup(message->origin.path) };
}

static struct error *ask(const char *request, void (*visit)(void *, const struct message *),
                         struct report *report)
{
    struct collector_arguments arguments = helper_arguments(request);
    return helper_ask("survey", &arguments, &(struct buffer){ 0 }, visit, report);
}

static struct error *survey(const char *request, struct report *report)
{
    if (*request != '/')
        *ARRAY_PUSH(&report->lines) = (struct line){ xstrdup(""), NULL };
    return ask(request, add_line, report);
}

static bool is_detail(const struct line *line)
{
    return line->path || text_starts_with(line->text, DETAIL_INDENT);
}

/* A library that several programs share is described once. */
static void drop_repeats(struct report *report)
{
    AUTO(names_free) struct names *seen = names_new();
    struct line *lines = report->lines.items;
    size_t kept = 0;
    for (size_t first = 0, end; first < report->lines.count; first = end) {
        AUTO(buffer_release) struct buffer section = { 0 };
        for (end = first; end < report->lines.count && (end == first || is_detail(&lines[end]));
             end++)
            buffer_add_string(&section, lines[end].text);
        size_t count = names_count(seen);
        bool is_repeat = end > first + 1 && names_intern(seen, section.data, section.size) < count;
        for (size_t i = first; i < end; i++)
            if (is_repeat) {
                free(lines[i].text);
                free(lines[i].path);
            } else {
                lines[kept++] = lines[i];
            }
    }
    report->lines.count = kept;
}

static void print_remedy(char *remedy)
{
    const char *topic = "remedy";
    for (char *line; (line = strsep(&remedy, "\n")); topic = "") {
        printf(DETAIL_INDENT "%-12s", topic);
        command_print_lines(stdout, line);
    }
}

static void print(struct report *report)
{
    drop_repeats(report);
    AUTO(free) const char **paths = xcalloc(report->lines.count + 1, sizeof(*paths));
    AUTO(free) char **advice = xcalloc(report->lines.count + 1, sizeof(*advice));
    size_t count = 0;
    ARRAY_EACH (line, &report->lines)
        if (line->path)
            paths[count++] = line->path;
    debug_packages_advise(paths, count, advice);
    count = 0;
    ARRAY_EACH (line, &report->lines) {
        AUTO(free) char *better = line->path ? advice[count++] : NULL;
        if (line->path)
            print_remedy(better ?: line->text);
        else if (*line->text)
            command_print_lines(stdout, line->text);
        else
            putchar('\n');
    }
}

/* One process that cannot be read, or has ended, does not hide the others. */
static struct error *survey_target(struct request *request, struct report *report)
{
    AUTO(buffer_release) struct buffer words = { 0 };
    TRY(request_add_word(request, "dryrun=yes"));
    request_format(request, false, &words);
    TRY(ask(buffer_text(&words), add_pid, report));
    if (!report->pids.count)
        return error_new(ERROR_NOT_FOUND, "the target has no process now");
    size_t failures = 0, count = 0;
    for (; count < report->pids.count && count - failures < MOST_PROGRAMS; count++) {
        size_t lines = report->lines.count;
        AUTO(error_free) struct error *err = survey(report->pids.items[count], report);
        if (err && ++failures == report->pids.count)
            return take(&err);
        if (err && report->lines.count == lines + 1)
            free(report->lines.items[--report->lines.count].text);
    }
    if (failures)
        *ARRAY_PUSH(&report->lines) = (struct line){
            xasprintf("\n%zu more programs have ended or cannot be read; root can read all.",
                      failures),
            NULL
        };
    if (count < report->pids.count)
        *ARRAY_PUSH(&report->lines) =
            (struct line){ xasprintf("\n%zu more programs are left out: name a smaller target.",
                                     report->pids.count - count),
                           NULL };
    return NULL;
}

struct error *check_targets(struct request *request, char *const *paths, size_t path_count)
{
    AUTO(report_release) struct report report = { 0 };
    fflush(stdout);
    if (request->given)
        TRY(survey_target(request, &report));
    for (size_t i = 0; i < path_count; i++)
        TRY(survey(paths[i], &report));
    print(&report);
    return NULL;
}
