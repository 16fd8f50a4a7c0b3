/* Parts of a line. They point into it, so a NUL follows at its end at the latest. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct field {
    const char *text;
    size_t length;
};

static inline bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline char *skip_blanks(const char *text)
{
    while (is_blank(*text))
        text++;
    return (char *)text;
}

/* Returns what follows the digits, if there are any. The number wraps at 2^64. */
static inline const char *skip_number(const char *text, uint64_t *number)
{
    uint64_t value = 0;
    for (; is_digit(*text); text++)
        value = value * 10 + (*text - '0');
    *number = value;
    return text;
}

static inline struct field field_of(const char *text)
{
    return (struct field){ text, strlen(text) };
}

static inline const char *field_end(struct field field)
{
    return field.text + field.length;
}

/* Without the blanks at its end. */
static inline struct field field_between(const char *start, const char *end)
{
    while (end > start && is_blank(end[-1]))
        end--;
    return (struct field){ start, end > start ? end - start : 0 };
}

/* What follows the first `count` bytes and any blanks. */
static inline struct field field_after(struct field field, size_t count)
{
    while (count < field.length && is_blank(field.text[count]))
        count++;
    return (struct field){ field.text + count, field.length - count };
}

/* The next word of the line. */
static inline struct field field_word_at(const char *text)
{
    const char *start = skip_blanks(text), *end = start;
    while (*end && !is_blank(*end))
        end++;
    return (struct field){ start, end - start };
}

static inline struct field field_last_word(struct field field)
{
    const char *start = field_end(field);
    while (start > field.text && !is_blank(start[-1]))
        start--;
    return (struct field){ start, field_end(field) - start };
}

static inline struct field field_base_name(struct field path)
{
    const char *slash = memrchr(path.text, '/', path.length);
    return slash ? (struct field){ slash + 1, field_end(path) - slash - 1 } : path;
}

static inline bool field_equal(struct field a, struct field b)
{
    return a.length == b.length && (!a.length || memcmp(a.text, b.text, a.length) == 0);
}

static inline bool field_is(struct field field, const char *text)
{
    return field_equal(field, field_of(text));
}

static inline bool field_starts_with(struct field field, const char *text)
{
    return field.length >= strlen(text) && memcmp(field.text, text, strlen(text)) == 0;
}

/* `texts` ends with NULL. */
static inline bool field_starts_with_any(struct field field, const char *const *texts)
{
    while (*texts && !field_starts_with(field, *texts))
        texts++;
    return *texts;
}

static inline bool field_ends_with(struct field field, const char *text)
{
    size_t length = strlen(text);
    return field.length >= length && memcmp(field_end(field) - length, text, length) == 0;
}

/* NULL if it is not there. */
static inline const char *field_find(struct field field, const char *text)
{
    return memmem(field.text, field.length, text, strlen(text));
}

static inline bool field_to_number(struct field field, uint64_t *number)
{
    return field.length && skip_number(field.text, number) == field_end(field);
}

/* gdb's frames start with `#` too, and so may a stack: neither has a blank next. */
static inline bool line_is_comment(struct field line)
{
    return line.text[0] == '#' && strchr(" \t#", line.text[1]);
}
