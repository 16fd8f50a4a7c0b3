/* Numbers, times and users' text, spelled for an output format. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

void spell_u64(struct buffer *out, uint64_t number);

/* Plain decimal, never an exponent. A fraction is kept to 15 significant digits, which hides the
 * error of binary sums. */
void spell_number(struct buffer *out, double number);

/* For people: thousands separated by commas, and a few decimals at most. */
void spell_grouped(struct buffer *out, double number);

/* RFC 3339, in UTC, to the millisecond. */
void spell_time(struct buffer *out, uint64_t wall_ns);

/* A quoted string in pure ASCII, safe inside XML and HTML too. Invalid UTF-8 becomes U+FFFD. */
void spell_json(struct buffer *out, const char *text, size_t length);

/* Part of a URL: all but letters, digits, "-._~" and the characters in `kept` becomes %XX. */
void spell_url(struct buffer *out, const char *text, const char *kept);

/* Content or an attribute's value in pure ASCII. What XML cannot hold becomes U+FFFD. */
void spell_xml(struct buffer *out, const char *text, size_t length);
