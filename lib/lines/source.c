#include "lines/source.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

enum {
    /* Small enough to stay in the processor's cache between the kernel's copy and our reading. */
    STEP_BYTES = 128 << 10,
    HEAD_BYTES = 512 << 10,
};

static bool fail(struct source *source, struct error *err)
{
    if (source->failure)
        error_free(err);
    else
        source->failure = err;
    return false;
}

static bool add_bytes(struct source *source, struct buffer *out)
{
    if (source->failure || source->ended)
        return false;
    size_t got = 0;
    source->failure =
        source->bytes.read(&source->bytes, buffer_reserve(out, STEP_BYTES), STEP_BYTES, &got);
    out->size += got;
    source->ended = !got;
    return got;
}

/* Converts the whole characters of `wide`. */
static bool convert(struct source *source)
{
    char *in = source->wide.data;
    size_t in_left = source->wide.size, room = 2 * in_left, out_left = room;
    char *out = buffer_reserve(&source->window, room);
    bool damaged =
        iconv(source->converter, &in, &in_left, &out, &out_left) == (size_t)-1 && errno != EINVAL;
    source->window.size += room - out_left;
    buffer_consume(&source->wide, source->wide.size - in_left);
    return !damaged ||
           fail(source, error_new(ERROR_MALFORMED, "the UTF-16 text is damaged: save it as UTF-8"));
}

bool source_fill(struct source *source)
{
    buffer_consume(&source->window, source->at);
    source->at = 0;
    if (!source->converter)
        return add_bytes(source, &source->window);
    return add_bytes(source, &source->wide) && convert(source);
}

static void fill_to(struct source *source, size_t size)
{
    while (source->window.size < size && source_fill(source))
        continue;
}

static void start_converting(struct source *source)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1) {
        fail(source, error_errno("cannot convert UTF-16"));
        return;
    }
    source->converter = converter;
    source->wide = source->window;
    source->window = (struct buffer){ 0 };
    convert(source);
}

static bool has_break(const struct buffer *window, size_t from)
{
    return memchr(window->data + from, '\n', window->size - from) ||
           memchr(window->data + from, '\r', window->size - from);
}

/* Folded text is known by how its lines end, so a long one is read to its end. */
static void fill_head(struct source *source)
{
    struct buffer *window = &source->window;
    fill_to(source, HEAD_BYTES);
    buffer_reserve(window, 0);
    for (size_t from = window->size / 2; !has_break(window, from);) {
        from = window->size;
        if (from > SOURCE_MAX_LINE_BYTES + HEAD_BYTES || !source_fill(source))
            break;
    }
}

static struct error *read_plain(struct byte_stream *bytes, char *out, size_t size, size_t *got)
{
    ssize_t count = TEMP_FAILURE_RETRY(read(bytes->fd, out, size));
    if (count < 0)
        return error_errno("cannot read");
    *got = count;
    return NULL;
}

void source_open(struct source *source, int fd)
{
    source_open_stream(source, (struct byte_stream){ .fd = fd, .read = read_plain });
}

void source_open_stream(struct source *source, struct byte_stream bytes)
{
    *source = (struct source){ .bytes = bytes };
    struct buffer *window = &source->window;
    fill_to(source, 2);
    if (window->size >= 2 &&
        (!memcmp(window->data, "\xff\xfe", 2) || !memcmp(window->data, "\xfe\xff", 2)))
        start_converting(source);
    fill_head(source);
    bool only_returns =
        !memchr(window->data, '\n', window->size) && memchr(window->data, '\r', window->size);
    source->line_break = only_returns ? '\r' : '\n';
}

void source_release(struct source *source)
{
    if (source->bytes.release)
        source->bytes.release(&source->bytes);
    if (source->converter)
        iconv_close(source->converter);
    buffer_release(&source->wide);
    buffer_release(&source->window);
    error_free(source->failure);
    *source = (struct source){ 0 };
}

char *source_complete_line(struct source *source)
{
    struct buffer *window = &source->window;
    for (;;) {
        size_t searched = window->size - source->at;
        if (!source_fill(source)) {
            if (!searched || source->failure)
                return NULL;
            buffer_add_char(window, source->line_break);
            source->lacks_last_break = true;
        }
        char *end = memchr(window->data + searched, source->line_break, window->size - searched);
        if ((end ? (size_t)(end - window->data) : window->size) > SOURCE_MAX_LINE_BYTES) {
            fail(source,
                 error_new(ERROR_LIMIT, "line %" PRIu64 " is longer than the limit of %d MiB",
                           source->line_number + 1, SOURCE_MAX_LINE_BYTES >> 20));
            return NULL;
        }
        if (end)
            return end;
    }
}

struct error *source_each_line(const char *path, struct error *(*visit)(void *, struct field),
                               void *context)
{
    AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return error_errno("cannot open %s", path);
    AUTO(source_release) struct source source = { 0 };
    source_open(&source, fd);
    size_t bytes = 0;
    for (struct field line; source_line(&source, &line);) {
        if ((bytes += line.length + 1) > SOURCE_MAX_LIST_BYTES)
            return error_new(ERROR_LIMIT, "%s is larger than the limit of %d MiB", path,
                             SOURCE_MAX_LIST_BYTES >> 20);
        struct error *err =
            strlen(line.text) < line.length
                ? error_new(ERROR_MALFORMED, "this is not text: it holds a NUL byte")
            : line.length ? visit(context, line)
                          : NULL;
        if (err)
            return error_prefix(err, "%s, line %" PRIu64, path, source.line_number);
    }
    return source.failure ? error_prefix(take(&source.failure), "%s", path) : NULL;
}
