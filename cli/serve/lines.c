/* The route that gives a function's lines, with their weights and their source. */
#include "serve/choice.h"
#include "serve/routes.h"

#include "analysis/function_lines.h"
#include "base/spell.h"
#include "base/text.h"

enum {
    MAX_FUNCTIONS = 10,
    MAX_LINE_COLUMNS = 500,
};

static void add_weight(struct buffer *out, const char *key, double weight)
{
    buffer_printf(out, ",\"%s\":", key);
    spell_number(out, weight);
}

static void add_line(struct buffer *out, struct line_weight line, const struct source_file *file)
{
    json_separate(out);
    buffer_printf(out, "{\"line\":%u", line.line);
    add_weight(out, "self", line.self);
    add_weight(out, "total", line.total);
    if (line.line && line.line <= file->lines.count) {
        const char *text = file->lines.items[line.line - 1];
        buffer_add_text(out, ",\"text\":");
        spell_json(out, text, text_fit(text, strlen(text), MAX_LINE_COLUMNS));
    }
    buffer_add_char(out, '}');
}

static char *read_source(const struct source_search *search, const struct function_lines *function,
                         uint64_t end_ns, struct source_file *file)
{
    if (!search->directories.count)
        return xstrdup("to see the source, start 'pmflamegraph serve' with --source-dir");
    AUTO(error_free) struct error *err = source_file_read(search, &function->function, file);
    return err ? xstrdup(err->message) : source_file_doubt(file, function, end_ns);
}

static void add_function(struct buffer *out, const struct source_search *search,
                         const struct function_lines *function, uint64_t end_ns)
{
    AUTO(source_file_release) struct source_file file = { 0 };
    AUTO(free) char *note = read_source(search, function, end_ns, &file);
    json_separate(out);
    buffer_add_char(out, '{');
    json_add_text(out, "file", file.path ?: function->function.path ?: function->function.file);
    json_add_text(out, "note", note ?: "");
    buffer_add_text(out, ",\"lines\":[");
    source_rows rows = source_file_rows(&file, function);
    ARRAY_EACH (row, &rows)
        add_line(out, *row, &file);
    free(rows.items);
    buffer_add_text(out, "]}");
}

struct error *answer_lines(struct call *call)
{
    const char *name;
    TRY(call_require(call, "function", &name));
    AUTO(choice_release) struct choice choice = { 0 };
    TRY(choice_read(call, "", &choice));
    AUTO(profile_free) struct profile *profile = NULL;
    TRY(choice_profile(&choice, &profile));
    AUTO(function_list_release)
    struct function_list list = function_lines_find(profile_recording(profile), name);

    AUTO(buffer_release) struct buffer out = { 0 };
    buffer_add_text(&out, "{\"files\":[");
    size_t count = 0;
    ARRAY_EACH (function, &list.all)
        if (function->function.file && count++ < MAX_FUNCTIONS)
            add_function(&out, &call->sources->search, function, profile->info.end_ns);
    buffer_add_char(&out, ']');
    add_weight(&out, "whole", profile_total_weight(profile));
    buffer_add_char(&out, '}');
    call_answer_json(call, 200, &out);
    return NULL;
}
