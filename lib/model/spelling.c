#include "model/spelling.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static void find_place(const char *frame, struct spelling *parts)
{
    const char *end = frame + parts->function_length;
    if (end == frame || end[-1] != ')')
        return;
    const char *digits = end - 1;
    while (digits > frame && isdigit((unsigned char)digits[-1]))
        digits--;
    if (digits == end - 1 || end - digits > 10 || digits == frame || digits[-1] != ':')
        return;
    for (const char *file = digits - 1; file > frame + 2; file--) {
        if (file[-1] == '(' && file[-2] == ' ') {
            parts->function_length = file - 2 - frame;
            parts->file = file;
            parts->file_length = digits - 1 - file;
            parts->line = strtoul(digits, NULL, 10);
            return;
        }
    }
}

struct spelling spelling_of(const char *frame, size_t length)
{
    struct spelling parts = { .function_length = length };
    /* `_[w]` is a waker, in the off-wake graphs of other tools. */
    if (length > 4 && frame[length - 1] == ']' && memcmp(frame + length - 4, "_[", 2) == 0 &&
        frame[length - 2] && strchr("kijw", frame[length - 2])) {
        parts.mark = frame[length - 2];
        parts.function_length -= 4;
    }
    find_place(frame, &parts);
    return parts;
}
