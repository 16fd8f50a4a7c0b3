/* inih would do, but for its limit of 200 bytes a line, which only Debian's copy can raise. A
 * session token alone has thousands. */
#include "lines/ini_file.h"

#include "base/memory.h"
#include "lines/source.h"

#include <inttypes.h>

static struct field without_comment(const char *line)
{
    bool quoted = false;
    size_t at = 0;
    for (; line[at]; at++) {
        quoted ^= line[at] == '"';
        if (!quoted && strchr("#;", line[at]) && (!at || is_blank(line[at - 1])))
            break;
    }
    return field_between(line, line + at);
}

static char *without_quotes(struct field value)
{
    bool quoted = value.length >= 2 && strchr("\"'", *value.text) &&
                  value.text[value.length - 1] == *value.text;
    return xstrndup(value.text + quoted, value.length - 2 * (size_t)quoted);
}

static struct error *take_line(struct field line, char **section, ini_visitor *visit, void *context)
{
    bool is_title = *line.text == '[';
    size_t mark = strcspn(line.text, is_title ? "]" : "=:");
    if (mark >= line.length)
        return error_new(ERROR_MALFORMED, "expected [section] or key = value");
    if (is_title) {
        free(*section);
        *section = xstrndup(line.text + 1, mark - 1);
        return NULL;
    }
    AUTO(free) char *key = xstrndup(line.text, field_between(line.text, line.text + mark).length);
    AUTO(free) char *value = without_quotes(field_after(line, mark + 1));
    return visit(context, *section ?: "", key, value);
}

struct error *ini_file_read(int fd, const char *path, int max_line_bytes, ini_visitor *visit,
                            void *context)
{
    AUTO(source_release) struct source source;
    source_open(&source, fd);
    AUTO(free) char *section = NULL;
    struct error *err = NULL;
    for (struct field whole; !err && source_line(&source, &whole);) {
        struct field line = without_comment(skip_blanks(whole.text));
        if (strlen(whole.text) != whole.length)
            err = error_new(ERROR_MALFORMED, "this is not text");
        else if (line.length + 2 > (size_t)max_line_bytes)
            err = error_new(ERROR_LIMIT, "the line is longer than the limit of %d bytes",
                            max_line_bytes - 2);
        else if (line.length)
            err = take_line(line, &section, visit, context);
    }
    err = err ?: take(&source.failure);
    return err ? error_prefix(err, "%s:%" PRIu64, path, source.line_number) : NULL;
}
