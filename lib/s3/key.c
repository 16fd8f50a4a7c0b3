#include "s3/key.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/spell.h"
#include "base/text.h"

enum {
    MAX_KEY_BYTES = 1000, /* S3 allows 1024, and a suffix follows */
    MAX_VALUE_BYTES = 128,
};

static const struct placeholder {
    const char *word;
    const char *time_format; /* or NULL, and then a text of the summary */
    size_t offset;
} placeholders[] = {
    { "{job}", .offset = offsetof(struct summary, id) },
    { "{host}", .offset = offsetof(struct summary, host) },
    { "{name}", .offset = offsetof(struct summary, name) },
    { "{kind}", .offset = offsetof(struct summary, kind) },
    { "{date}", .time_format = "%Y-%m-%d" },
    { "{year}", .time_format = "%Y" },
    { "{month}", .time_format = "%m" },
    { "{day}", .time_format = "%d" },
    { "{hour}", .time_format = "%H" },
};

static const struct placeholder *placeholder_at(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(placeholders); i++)
        if (text_starts_with(text, placeholders[i].word))
            return &placeholders[i];
    return NULL;
}

/* The length of the character at `text`, or 0 if it has no place in a key. */
static size_t character_length(const char *text)
{
    uint32_t c = 0;
    size_t length = text_decode_utf8(text, strlen(text), &c);
    bool control = c < ' ' || (c >= 0x7f && c < 0xa0) || c == 0xfffe || c == 0xffff;
    return control || c == '\\' ? 0 : length;
}

/* Clients and servers resolve these, as in a path. */
static bool is_dots_or_empty(const char *text, size_t length)
{
    return length <= 2 && strspn(text, ".") >= length;
}

static void add_value(struct buffer *key, const char *value)
{
    if (!value || is_dots_or_empty(value, strlen(value)))
        value = "_";
    for (const char *at = value; *at;) {
        size_t length = *at == '/' ? 0 : character_length(at), step = length ?: 1;
        if (at + step > value + MAX_VALUE_BYTES)
            break;
        buffer_add(key, length ? at : "_", step);
        at += step;
    }
}

static void add_placeholder(struct buffer *key, const struct placeholder *placeholder,
                            const struct summary *job)
{
    if (placeholder->time_format) {
        char text[32];
        time_t seconds = job_id_time_ns(job->id) / NS_PER_SECOND;
        strftime(text, sizeof(text), placeholder->time_format,
                 gmtime_r(&seconds, &(struct tm){ 0 }));
        buffer_add_text(key, text);
    } else if (placeholder->offset == offsetof(struct summary, id)) {
        buffer_add_text(key, job->id);
    } else {
        add_value(key, *(char *const *)((const char *)job + placeholder->offset));
    }
}

static void expand(struct buffer *key, const char *template, const struct summary *job)
{
    /* People write the key of the graph. */
    const char *end = template + strlen(template) - (text_ends_with(template, ".svg") ? 4 : 0);
    for (const char *at = template + strspn(template, "/"); at < end;) {
        const struct placeholder *placeholder = placeholder_at(at);
        if (placeholder)
            add_placeholder(key, placeholder, job);
        else
            buffer_add_char(key, *at);
        at += placeholder ? strlen(placeholder->word) : 1;
    }
}

static struct error *check_words(const char *template)
{
    for (const char *at = template; *at;) {
        const struct placeholder *placeholder = placeholder_at(at);
        if (!placeholder && strchr("{}", *at))
            return error_new(ERROR_USAGE,
                             "key has '%.20s': give {job}, {host}, {name}, {kind}, {date}, {year}, "
                             "{month}, {day} or {hour}",
                             at);
        size_t length = placeholder ? strlen(placeholder->word) : character_length(at);
        if (!length)
            return error_new(ERROR_USAGE, "key must be UTF-8 text, with / between folders");
        at += length;
    }
    if (!strstr(template, "{job}"))
        return error_new(ERROR_USAGE, "key must have {job}, or jobs would replace each other");
    return NULL;
}

struct error *s3_key_check(const char *template)
{
    TRY(check_words(template));
    char longest[MAX_VALUE_BYTES + 1] = "";
    memset(longest, 'x', MAX_VALUE_BYTES);
    struct summary job = { .host = longest, .name = longest, .kind = longest };
    job_id_make(0, job.id);
    AUTO(buffer_release) struct buffer key = { 0 };
    expand(&key, template, &job);
    if (key.size > MAX_KEY_BYTES)
        return error_new(ERROR_LIMIT, "key can grow past the limit of %d bytes: shorten it",
                         MAX_KEY_BYTES);
    for (char *rest = buffer_text(&key), *part; (part = strsep(&rest, "/"));)
        if (is_dots_or_empty(part, strlen(part)))
            return error_new(ERROR_USAGE, "key has a part that is empty, . or ..: leave that out");
    return NULL;
}

void s3_key_add(struct buffer *out, const char *template, const struct summary *job)
{
    AUTO(buffer_release) struct buffer key = { 0 };
    expand(&key, template, job);
    spell_url(out, buffer_text(&key), "/");
}
