/* Reading lines of addresses and names. */
#pragma once

#include "base/cursor.h"

/* Consumes hex digits and the blanks around them, with or without "0x". Without a digit, or with
 * too many, that is an overrun. Several times faster than strtoull(), which shows on kallsyms. */
static inline uint64_t cursor_hex_field(struct cursor *cursor)
{
    const uint8_t *at = cursor->data + cursor->offset, *end = cursor->data + cursor->size;
    while (at < end && (*at == ' ' || *at == '\t'))
        at++;
    if (end - at > 2 && at[0] == '0' && (at[1] | 0x20) == 'x')
        at += 2;
    const uint8_t *first = at;
    uint64_t value = 0;
    for (; at < end && ((uint8_t)(*at - '0') < 10 || (uint8_t)((*at | 0x20) - 'a') < 6); at++)
        value = value << 4 | ((*at & 15) + 9 * (*at >> 6));
    cursor->overrun |= at == first || at - first > 16 || (at < end && *at != ' ' && *at != '\t');
    while (at < end && (*at == ' ' || *at == '\t'))
        at++;
    cursor->offset = at - cursor->data;
    return value;
}

/* Consumes a line and gives it without its line break. False if no whole line is left. */
static inline bool cursor_line(struct cursor *cursor, struct cursor *line)
{
    if (!cursor_left(cursor))
        return false;
    const uint8_t *start = cursor->data + cursor->offset;
    const uint8_t *end = memchr(start, '\n', cursor_left(cursor));
    if (!end)
        return false;
    *line = cursor_over(start, end - start);
    cursor->offset += line->size + 1;
    return true;
}
