#include "lines/source.h"

#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <zlib.h>

enum {
    /* Small enough to stay in the processor's cache between the kernel's copy and our reading. */
    STEP_BYTES = 128 << 10,
    HEAD_BYTES = 512 << 10,
    GZIP_ONLY = 16, /* added to zlib's window bits */
};

enum encoding {
    ENCODING_BYTES,
    ENCODING_UTF16_LITTLE,
    ENCODING_UTF16_BIG,
};

/* read(), then inflate() if `compressed`, then UTF-16 to UTF-8 by `encoding`. */
struct decoder {
    int fd;
    bool ended, compressed, inside_member;
    z_stream zlib;
    struct buffer packed; /* zlib's input */
    enum encoding encoding;
    struct buffer wide; /* UTF-16 that is not yet converted */
};

static bool fail(struct source *source, struct error *err)
{
    if (source->failure)
        error_free(err);
    else
        source->failure = err;
    return false;
}

static bool add_read(struct source *source, struct buffer *out)
{
    struct decoder *decoder = source->decoder;
    if (decoder->ended)
        return false;
    ssize_t got =
        TEMP_FAILURE_RETRY(read(decoder->fd, buffer_reserve(out, STEP_BYTES), STEP_BYTES));
    if (got < 0)
        return fail(source, error_errno("cannot read"));
    out->size += got;
    decoder->ended = got == 0;
    return got > 0;
}

static bool add_inflated(struct source *source, struct buffer *out)
{
    struct decoder *decoder = source->decoder;
    z_stream *zlib = &decoder->zlib;
    zlib->next_out = (Bytef *)buffer_reserve(out, STEP_BYTES);
    zlib->avail_out = STEP_BYTES;
    while (zlib->avail_out == STEP_BYTES) {
        if (!zlib->avail_in) {
            decoder->packed.size = 0;
            if (!add_read(source, &decoder->packed) && !decoder->inside_member)
                return false;
            zlib->next_in = (Bytef *)decoder->packed.data;
            zlib->avail_in = decoder->packed.size;
        }
        int status = inflate(zlib, Z_NO_FLUSH);
        decoder->inside_member = status != Z_STREAM_END;
        if (status == Z_STREAM_END)
            inflateReset(zlib);
        else if (status != Z_OK)
            return fail(source, error_new(ERROR_MALFORMED, "the gzip data is %s: copy it again",
                                          status == Z_BUF_ERROR ? "cut short" : "damaged"));
    }
    out->size += STEP_BYTES - zlib->avail_out;
    return true;
}

static bool add_bytes(struct source *source, struct buffer *out)
{
    if (source->failure)
        return false;
    return source->decoder->compressed ? add_inflated(source, out) : add_read(source, out);
}

static uint32_t utf16_unit(const struct decoder *decoder, size_t at)
{
    const uint8_t *bytes = (uint8_t *)decoder->wide.data + at;
    return decoder->encoding == ENCODING_UTF16_BIG ? bytes[0] << 8 | bytes[1]
                                                   : bytes[1] << 8 | bytes[0];
}

/* Converts the whole characters of `wide`. Half a surrogate pair becomes U+FFFD. */
static void convert_utf16(struct decoder *decoder, struct buffer *out)
{
    size_t at = 0;
    for (; at + 2 <= decoder->wide.size; at += 2) {
        uint32_t c = utf16_unit(decoder, at);
        bool leads = (c & 0xfc00) == 0xd800;
        if (leads && at + 4 > decoder->wide.size)
            break;
        if (leads && (utf16_unit(decoder, at + 2) & 0xfc00) == 0xdc00) {
            at += 2;
            c = 0x10000 + ((c & 0x3ff) << 10) + (utf16_unit(decoder, at) & 0x3ff);
        }
        text_add_utf8(out, c);
    }
    buffer_consume(&decoder->wide, at);
}

bool source_fill(struct source *source)
{
    buffer_consume(&source->window, source->at);
    source->at = 0;
    struct decoder *decoder = source->decoder;
    if (decoder->encoding == ENCODING_BYTES)
        return add_bytes(source, &source->window);
    if (!add_bytes(source, &decoder->wide))
        return false;
    convert_utf16(decoder, &source->window);
    return true;
}

static void fill_to(struct source *source, size_t size)
{
    while (source->window.size < size && source_fill(source))
        continue;
}

/* Its magic, and then the one method that there is. */
static bool is_gzip(const char *start, size_t size)
{
    return size >= 2 && memcmp(start, "\x1f\x8b", 2) == 0 && (size == 2 || start[2] == Z_DEFLATED);
}

static void start_inflating(struct source *source)
{
    struct decoder *decoder = source->decoder;
    if (inflateInit2(&decoder->zlib, GZIP_ONLY + MAX_WBITS) != Z_OK)
        out_of_memory();
    decoder->compressed = true;
    decoder->packed = source->window;
    source->window = (struct buffer){ 0 };
    decoder->zlib.next_in = (Bytef *)decoder->packed.data;
    decoder->zlib.avail_in = decoder->packed.size;
}

/* By the byte order mark, or else by ASCII characters with a NUL beside each. */
static enum encoding encoding_of(const uint8_t *start, size_t size)
{
    if (size >= 2 && start[0] == 0xff && start[1] == 0xfe)
        return ENCODING_UTF16_LITTLE;
    if (size >= 2 && start[0] == 0xfe && start[1] == 0xff)
        return ENCODING_UTF16_BIG;
    if (size < 8)
        return ENCODING_BYTES;
    bool big = start[0] == 0;
    for (size_t at = 0; at < 8; at += 2)
        if (start[at + !big] != 0 || start[at + big] < '\t' || start[at + big] > '~')
            return ENCODING_BYTES;
    return big ? ENCODING_UTF16_BIG : ENCODING_UTF16_LITTLE;
}

bool source_would_decode(const char *start, size_t size)
{
    return is_gzip(start, size) || encoding_of((const uint8_t *)start, size) != ENCODING_BYTES;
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

void source_open(struct source *source, int fd)
{
    struct decoder *decoder = xcalloc(1, sizeof(*decoder));
    decoder->fd = fd;
    *source = (struct source){ .decoder = decoder };
    struct buffer *window = &source->window;
    fill_to(source, 8);
    if (is_gzip(window->data, window->size)) {
        start_inflating(source);
        fill_to(source, 8);
    }
    decoder->encoding = encoding_of((uint8_t *)window->data, window->size);
    if (decoder->encoding != ENCODING_BYTES) {
        decoder->wide = *window;
        *window = (struct buffer){ 0 };
        convert_utf16(decoder, window);
    }
    fill_head(source);
    bool only_returns =
        !memchr(window->data, '\n', window->size) && memchr(window->data, '\r', window->size);
    source->line_break = only_returns ? '\r' : '\n';
}

void source_release(struct source *source)
{
    struct decoder *decoder = source->decoder;
    if (decoder) {
        if (decoder->compressed)
            inflateEnd(&decoder->zlib);
        buffer_release(&decoder->packed);
        buffer_release(&decoder->wide);
    }
    free(decoder);
    buffer_release(&source->window);
    error_free(source->failure);
    *source = (struct source){ 0 };
}

bool source_is_compressed(const struct source *source)
{
    return source->decoder->compressed;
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
