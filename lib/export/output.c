#include "export/output.h"

#include "analysis/dump_report.h"
#include "analysis/top.h"
#include "base/draft.h"
#include "base/text.h"
#include "render/svg.h"

#include <strings.h>
#include <sys/stat.h>

static struct error *write_top(const struct profile *profile, const struct render_options *options,
                               FILE *file)
{
    (void)options;
    if (dump_report_suits(profile))
        dump_report_write(profile, file);
    else
        top_write(profile, SIZE_MAX, file);
    return NULL;
}

const struct output_format output_svg = { "svg", ".svg", "image/svg+xml", svg_write };
const struct output_format output_top = { "top", ".txt", "text/plain", write_top };

/* An extension comes before any that it ends with. */
const struct output_format *const output_formats[] = {
    &output_svg, &output_folded, &output_pprof, &output_speedscope, &output_json, &output_top, NULL,
};

struct error *output_format_named(const char *name, const struct output_format **out)
{
    AUTO(buffer_release) struct buffer choices = { 0 };
    for (size_t i = 0; (*out = output_formats[i]); i++) {
        if (strcasecmp((*out)->name, name) == 0)
            return NULL;
        buffer_printf(&choices, "%s%s", i ? ", " : "", (*out)->name);
    }
    return error_new(ERROR_USAGE, "no output format is called '%s': use one of %s", name,
                     buffer_text(&choices));
}

struct error *output_format_of_path(const char *path, const struct output_format **out)
{
    AUTO(buffer_release) struct buffer choices = { 0 };
    size_t length = strlen(path);
    for (size_t i = 0; (*out = output_formats[i]); i++) {
        size_t tail = strlen((*out)->extension);
        if (length >= tail && strcasecmp(path + length - tail, (*out)->extension) == 0)
            return NULL;
        buffer_printf(&choices, "%s%s", i ? ", " : "", (*out)->extension);
    }
    return error_new(ERROR_USAGE, "cannot tell what to write to %s: end its name with one of %s",
                     path, buffer_text(&choices));
}

/* fstat() first, which is all that a confined process may ask. */
static bool is_terminal(FILE *file)
{
    struct stat status;
    return fstat(fileno(file), &status) == 0 && S_ISCHR(status.st_mode) && isatty(fileno(file));
}

/* A file gets names byte for byte; a terminal would obey the escape sequences in them. */
static struct error *write_to_terminal(const struct output_format *format,
                                       const struct profile *profile,
                                       const struct render_options *options, FILE *terminal)
{
    AUTO(free) char *text = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&text, &size);
    if (!memory)
        out_of_memory();
    struct error *err = format->write(profile, options, memory);
    if (fclose(memory) != 0)
        out_of_memory();
    AUTO(buffer_release) struct buffer line = { 0 };
    for (char *rest = text; !err && rest; line.size = 0) {
        text_add_printable(&line, strsep(&rest, "\n"));
        fprintf(terminal, "%s%s", buffer_text(&line), rest ? "\n" : "");
    }
    return err;
}

struct error *output_write(const struct output_format *format, const struct profile *profile,
                           const struct render_options *options, FILE *file)
{
    static const struct render_options defaults;
    options = options ? options : &defaults;
    TRY(is_terminal(file) ? write_to_terminal(format, profile, options, file)
                          : format->write(profile, options, file));
    if (fflush(file) != 0 || ferror(file))
        return error_errno("cannot write the %s output", format->name);
    return NULL;
}

struct error *output_save(const struct output_format *format, const struct profile *profile,
                          const struct render_options *options, const char *path)
{
    if (!format)
        TRY(output_format_of_path(path, &format));
    AUTO(draft_release) struct draft draft = { 0 };
    TRY(draft_open(&draft, path));
    struct error *err = output_write(format, profile, options, draft.file);
    return err ? error_prefix(err, "%s", path) : draft_commit(&draft);
}
