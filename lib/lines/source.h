/* The bytes of a file or pipe, and its lines however they were saved: with a byte order mark, in
 * UTF-8 or UTF-16; with CRLF or CR; or without a last line break. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "lines/field.h"

#include <iconv.h>

/* Input past these is an ERROR_LIMIT. */
enum {
    SOURCE_MAX_LINE_BYTES = 16 << 20,
    SOURCE_MAX_LIST_BYTES = 256 << 20, /* of a file given to source_each_line() */
};

struct byte_stream {
    int fd;
    void *state;
    /* *got is 0 at the end. */
    struct error *(*read)(struct byte_stream *bytes, char *out, size_t size, size_t *got);
    void (*release)(struct byte_stream *bytes); /* may be NULL */
};

struct source {
    struct buffer window; /* bytes read; those before `at` are used up */
    size_t at;
    char line_break;
    uint64_t line_number;  /* of the line last returned */
    bool lacks_last_break; /* the line last returned is the last, and had none */
    struct byte_stream bytes;
    bool ended;
    iconv_t converter;     /* NULL unless it is UTF-16 */
    struct buffer wide;    /* what has yet to be converted */
    struct error *failure; /* why the input ended early, or NULL */
};

/* Reads the start of `fd`, which stays the caller's, into the window. */
void source_open(struct source *source, int fd);
void source_open_stream(struct source *source, struct byte_stream bytes);
void source_release(struct source *source);
DEFINE_AUTO_VALUE(source_release, struct source)

/* Whether a file that starts so may be taken for a compressed one or for UTF-16. A writer of text
 * puts a blank line before such a start. */
static inline bool source_would_decode(const char *start, size_t size)
{
    static const char *const magics[] = { "\x1f\x8b\x08", "\xfd\x37z", "BZh", "(\xb5/",
                                          "\xff\xfe",     "\xfe\xff",  NULL };
    struct field text = { start, size };
    /* The second is a frame that zstd skips. */
    return field_starts_with_any(text, magics) || (size > 3 && !memcmp(start + 1, "*M\x18", 3));
}

/* Drops the used bytes and adds more to the window. False at the end, or after a failure. */
bool source_fill(struct source *source);

/* For source_line(): the end of a line that is not yet whole in the window, or NULL. */
char *source_complete_line(struct source *source);

#define UTF8_BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Makes a line of the bytes from `text` up to `end`, which is overwritten. */
static inline struct field line_between(char *text, char *end)
{
    while (end > text && (end[-1] == ' ' || end[-1] == '\r' || end[-1] == '\t'))
        end--;
    *end = '\0';
    /* On any line, since files get joined. */
    if (*text == UTF8_BYTE_ORDER_MARK[0] && strncmp(text, UTF8_BYTE_ORDER_MARK, 3) == 0)
        text += 3;
    return (struct field){ text, end - text };
}

static inline char *source_find_break(const struct source *source)
{
    return memchr(source->window.data + source->at, source->line_break,
                  source->window.size - source->at);
}

static inline struct field source_take_line(struct source *source, char *end)
{
    char *text = source->window.data + source->at;
    source->at = end + 1 - source->window.data;
    source->line_number++;
    return line_between(text, end);
}

/* The line is NUL-terminated, has no blanks at its end, and lasts until the next call. */
static inline bool source_line(struct source *source, struct field *line)
{
    char *end = source_find_break(source);
    if (!end && !(end = source_complete_line(source)))
        return false;
    *line = source_take_line(source, end);
    return true;
}

/* Likewise, if the next line starts with `first` and is already in the window, so that earlier
 * lines last too. */
static inline bool source_line_at_hand(struct source *source, char first, struct field *line)
{
    if (source->at == source->window.size || source->window.data[source->at] != first)
        return false;
    char *end = source_find_break(source);
    if (end)
        *line = source_take_line(source, end);
    return end;
}

/* Offers each line of the file that is not blank. An error gets the path and the line's number. */
struct error *source_each_line(const char *path, struct error *(*visit)(void *, struct field),
                               void *context);
