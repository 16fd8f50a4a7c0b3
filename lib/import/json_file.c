#include "import/json_file.h"

#define JSON_BLANKS " \t\r\n"

static struct field after_blanks(struct field text)
{
    while (text.length && *text.text && strchr(JSON_BLANKS, *text.text))
        text = (struct field){ text.text + 1, text.length - 1 };
    return text;
}

static struct field without_mark(struct field text)
{
    return field_starts_with(text, UTF8_BYTE_ORDER_MARK)
               ? field_after(text, strlen(UTF8_BYTE_ORDER_MARK))
               : text;
}

bool json_recognize(const struct head *head)
{
    struct field text = after_blanks(without_mark((struct field){ head->bytes, head->size }));
    if (text.length < 2 || (*text.text != '{' && *text.text != '['))
        return false;
    /* PHP's {main} and our [unknown] start folded text. */
    struct field rest = after_blanks((struct field){ text.text + 1, text.length - 1 });
    bool on_next_line = memchr(text.text, '\n', rest.text - text.text);
    return on_next_line || field_starts_with(rest, "\"") || field_starts_with(text, "[{");
}

bool json_head_has(const struct head *head, const char *key)
{
    AUTO(free) char *quoted = xasprintf("\"%s\"", key);
    return json_recognize(head) && field_find((struct field){ head->bytes, head->size }, quoted);
}

struct error *json_file_read(struct reader *reader, json_t **out)
{
    struct source *source = &reader->source;
    while (source_fill(source))
        if (source->window.size > JSON_MAX_BYTES)
            return error_new(ERROR_LIMIT,
                             "the JSON holds more than the limit of %d MiB: record for less long",
                             JSON_MAX_BYTES >> 20);
    TRY(take(&source->failure));
    struct field text = without_mark((struct field){ source->window.data, source->window.size });
    json_error_t problem;
    if (!(*out = json_loadb(text.text, text.length, JSON_DECODE_INT_AS_REAL, &problem)))
        return error_new(ERROR_MALFORMED,
                         "the JSON is damaged or cut short at line %d (%s): copy it again",
                         problem.line, problem.text);
    return NULL;
}

name_id json_file_frame(struct reader *reader, struct field name, struct field file,
                        json_int_t line)
{
    AUTO(buffer_release) struct buffer text = { 0 };
    buffer_add(&text, name.text, name.length);
    if (file.length)
        buffer_printf(&text, line > 0 ? " (%.*s:%lld)" : " (%.*s)", (int)file.length, file.text,
                      line);
    return reader_frame(reader, field_of(buffer_text(&text)));
}
