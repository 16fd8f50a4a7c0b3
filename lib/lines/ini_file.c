#include "lines/ini_file.h"

#include "base/memory.h"
#include "lines/source.h"

#include <ctype.h>
#include <ini.h>
#include <inttypes.h>

struct reading {
    ini_visitor *visit;
    void *context;
    struct source source;
    struct error *err;
};

static size_t length_before_comment(const char *line)
{
    bool quoted = false;
    size_t at = 0;
    for (; line[at]; at++) {
        quoted ^= line[at] == '"';
        if (!quoted && strchr("#;", line[at]) && (!at || isblank((unsigned char)line[at - 1])))
            break;
    }
    return at;
}

/* Hands inih one line at a time, without the indentation that it would take for a continuation,
 * and without a # comment, which it knows only at the start of a line. */
static char *next_line(char *out, int size, void *context)
{
    struct reading *reading = context;
    struct field line;
    if (reading->err || !source_line(&reading->source, &line))
        return NULL;
    const char *text = line.text + strspn(line.text, " \t");
    size_t length = length_before_comment(text);
    if (strlen(line.text) != line.length)
        reading->err = error_new(ERROR_MALFORMED, "this is not text");
    else if (length + 2 > (size_t)size)
        reading->err =
            error_new(ERROR_LIMIT, "the line is longer than the limit of %d bytes", size - 2);
    snprintf(out, size, "%.*s\n", (int)length, text);
    return reading->err ? NULL : out;
}

static int take_setting(void *context, const char *section, const char *key, const char *value)
{
    struct reading *reading = context;
    size_t length = strlen(value);
    bool quoted = length >= 2 && strchr("\"'", *value) && value[length - 1] == *value;
    AUTO(free) char *bare = xstrndup(value + quoted, length - 2 * quoted);
    reading->err = reading->visit(reading->context, section, key, bare);
    return !reading->err;
}

struct error *ini_file_read(int fd, const char *path, int max_line_bytes, ini_visitor *visit,
                            void *context)
{
    struct reading reading = { .visit = visit, .context = context };
    source_open(&reading.source, fd);
    ini_max_line = max_line_bytes;
    uint64_t bad_line = ini_parse_stream(next_line, &reading, take_setting, &reading);
    uint64_t last_line = reading.source.line_number;
    AUTO(error_free) struct error *err = reading.err ?: take(&reading.source.failure);
    source_release(&reading.source);
    /* inih reads on after a line that it cannot parse, so that one may be the earlier. */
    if (bad_line && (!err || bad_line < last_line))
        return error_new(ERROR_MALFORMED, "%s:%" PRIu64 ": expected [section] or key = value", path,
                         bad_line);
    return err ? error_prefix(take(&err), "%s:%" PRIu64, path, last_line) : NULL;
}
