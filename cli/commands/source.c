/* pmflamegraph source: a function's lines, with their weights. */
#include "common/command.h"
#include "common/input_options.h"
#include "common/source_files.h"

#include "analysis/amount.h"
#include "analysis/function_lines.h"
#include "analysis/top.h"
#include "base/text.h"
#include "model/spelling.h"

enum {
    OPTION_SOURCE_DIR = 256,
    MAX_LINE_COLUMNS = 200,
    MAX_FUNCTIONS = 10,
    TAB_COLUMNS = 4,
};

struct listing {
    const struct profile *profile;
    double percent; /* of a unit of weight */
    struct buffer out;
};

static void add_weight(struct listing *listing, double weight)
{
    AUTO(buffer_release) struct buffer amount = { 0 };
    spell_weight(&amount, &listing->profile->info, weight);
    if (weight > 0)
        buffer_printf(&listing->out, "%6.2f%% %9s  ", weight * listing->percent,
                      buffer_text(&amount));
    else
        buffer_printf(&listing->out, "%19s", "");
}

static void add_code(struct buffer *out, const char *code)
{
    AUTO(buffer_release) struct buffer spaced = { 0 };
    size_t length = text_fit(code, strlen(code), MAX_LINE_COLUMNS);
    for (size_t i = 0; i < length; i++)
        if (code[i] == '\t')
            buffer_printf(&spaced, "%*s", (int)(TAB_COLUMNS - spaced.size % TAB_COLUMNS), "");
        else
            buffer_add_char(&spaced, code[i]);
    buffer_printf(out, "%s", length ? "  " : "");
    text_add_printable(out, buffer_text(&spaced));
    buffer_add_text(out, code[length] ? "..." : "");
}

static void add_line(struct listing *listing, struct line_weight line,
                     const struct source_file *file)
{
    add_weight(listing, line.self);
    add_weight(listing, line.total);
    if (!line.line)
        buffer_add_text(&listing->out, "     ?  (the line is not known)");
    else
        buffer_printf(&listing->out, "%6u", line.line);
    if (line.line && line.line <= file->lines.count)
        add_code(&listing->out, file->lines.items[line.line - 1]);
    buffer_add_char(&listing->out, '\n');
}

static void add_lines(struct listing *listing, const struct function_lines *function,
                      const struct source_file *file)
{
    source_rows rows = source_file_rows(file, function);
    ARRAY_EACH (row, &rows) {
        if (file->path && row > rows.items && row[-1].line && row->line > row[-1].line + 1)
            buffer_printf(&listing->out, "%44s\n", "...");
        add_line(listing, *row, file);
    }
    free(rows.items);
}

static void print_function(struct listing *listing, const struct source_search *search,
                           const struct function_lines *function)
{
    AUTO(source_file_release) struct source_file file = { 0 };
    AUTO(error_free) struct error *err = source_file_read(search, &function->function, &file);
    struct buffer *out = &listing->out;
    out->size = 0;
    text_add_printable(out, function->function.name);
    buffer_add_text(out, " in ");
    text_add_printable(out, file.path ?: function->function.path ?: function->function.file);
    buffer_printf(out, ": %.2f%% of the profile itself, %.2f%% with its callees\n",
                  function->self * listing->percent, function->total * listing->percent);
    buffer_printf(out, "%7s %9s  %7s %9s  %6s\n", "self%", "self", "total%", "total", "line");
    add_lines(listing, function, &file);
    fputs(buffer_text(out), stdout);
    AUTO(free)
    char *doubt = err ? NULL : source_file_doubt(&file, function, listing->profile->info.end_ns);
    if (err || doubt)
        command_say("%s", err ? err->message : doubt);
}

static struct error *no_such_function(const struct profile *profile, const char *name)
{
    size_t count;
    AUTO(free) struct top_function *rows = top_functions(profile, &count);
    for (size_t i = 0; i < count; i++) {
        const char *frame = names_text(profile->names, rows[i].name);
        AUTO(free) char *bare = xstrndup(frame, spelling_of(frame, strlen(frame)).function_length);
        if (strcasestr(bare, name) || text_distance(bare, name) <= 2)
            return error_new(ERROR_NOT_FOUND, "no sample is in %.200s: did you mean '%.200s'?",
                             name, bare);
    }
    return error_new(ERROR_NOT_FOUND,
                     "no sample is in %.200s: 'pmflamegraph render --format top FILE' lists the "
                     "functions",
                     name);
}

static struct error *no_lines(const struct profile *profile, const struct function *function)
{
    if (function->module.path)
        return error_new(ERROR_NOT_FOUND,
                         "%.200s has no lines, since %s had no debug information: 'pmflamegraph "
                         "doctor %s' says how to get it",
                         function->name, function->module.path, function->module.path);
    bool has_any = false;
    ARRAY_EACH (frame, &profile->recording->frames.all)
        has_any |= frame->line;
    return error_new(ERROR_NOT_FOUND, "%.200s has no lines%s", function->name,
                     has_any ? ""
                             : ", nor has any other function in this file: write the profile with "
                               "-o FILE.pb.gz, which keeps them");
}

static struct error *print_all(struct profile *profile, const struct source_search *search,
                               const char *name)
{
    AUTO(function_list_release)
    struct function_list list = function_lines_find(profile_recording(profile), name);
    if (!list.all.count)
        return no_such_function(profile, name);
    struct listing listing = { profile, .percent = 100 / profile_total_weight(profile) };
    size_t with_lines = 0;
    ARRAY_EACH (function, &list.all) {
        if (!function->function.file || with_lines++ >= MAX_FUNCTIONS)
            continue;
        fputs(with_lines > 1 ? "\n" : "", stdout);
        print_function(&listing, search, function);
    }
    buffer_release(&listing.out);
    if (with_lines > MAX_FUNCTIONS)
        command_say("%zu lighter functions have that name too: give one as 'NAME (FILE:LINE)'",
                    with_lines - MAX_FUNCTIONS);
    return with_lines ? NULL : no_lines(profile, &list.all.items->function);
}

static struct error *run(int argc, char **argv)
{
    static const struct option table[] = {
        { "source-dir", required_argument, NULL, OPTION_SOURCE_DIR }, INPUT_OPTIONS, { 0 }
    };
    AUTO(input_options_release)
    struct input_options options = { .source_lines = true, .filter.keeps_everything = true };
    AUTO(source_search_release) struct source_search search = { .may_leave_directories = true };
    struct error *err = NULL;
    for (int option; (option = command_next_option(argc, argv, "", table, &err)) != -1;)
        TRY(option == OPTION_SOURCE_DIR ? source_search_add(&search, optarg)
                                        : input_option(&options, option, optarg));
    TRY(err);
    if (optind == argc || !*argv[optind])
        return error_new(ERROR_USAGE, "name a function and a profile, as in 'pmflamegraph source "
                                      "parse_line profile.pb.gz'");
    AUTO(input_release) struct input input = { 0 };
    TRY(input_read_aloud(argv + optind + 1, argc - optind - 1, &options, &input));
    return print_all(input.profile, &search, argv[optind]);
}

const struct command source_command = {
    .name = "source",
    .summary = "print a function's lines with their weights",
    .help = "Usage: pmflamegraph source [--source-dir DIR]... FUNCTION [FILE...]\n"
            "FILE is a profile that has lines, as those do that record, get and replay write with\n"
            "-o FILE.pb.gz.\n"
            "\n"
            "  --source-dir DIR      look below DIR for the source file, before the path that the\n"
            "                        profile has; may be repeated\n"
            "\n" INPUT_HELP,
    .run = run,
};
