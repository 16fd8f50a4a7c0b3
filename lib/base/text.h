/* Small questions about text. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

static inline bool text_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static inline bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && text_equal(text + length - tail, suffix);
}

static inline const char *text_basename(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Decimal digits and nothing else, within 64 bits. */
bool text_to_u64(const char *text, uint64_t *out);

/* The number of single-letter edits and swaps between two words, ignoring case, for "did you
 * mean". Only their first 63 bytes count. */
unsigned text_distance(const char *a, const char *b);

/* Adds the character, or U+FFFD for a number that is none. */
void text_add_utf8(struct buffer *out, uint32_t c);

/* The length of the valid UTF-8 character that starts the `size` bytes at `text`, or 0. */
size_t text_decode_utf8(const char *text, size_t size, uint32_t *code_point);

/* How many of the `size` bytes at `text` fit in that many columns. Characters stay whole, and the
 * wide ones of East Asian scripts take two. */
size_t text_fit(const char *text, size_t size, size_t columns);

/* Adds users' text for a terminal or a log: control characters and invalid UTF-8 become \xNN. */
void text_add_printable(struct buffer *out, const char *text);

/* Like text_equal(), in a time that does not tell how much of the guess was right. */
bool text_is_secret(const char *secret, const char *guess);
