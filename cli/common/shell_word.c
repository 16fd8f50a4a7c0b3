#include "common/shell_word.h"

#include <ctype.h>
#include <stdbool.h>

void shell_word_add(struct buffer *out, const char *text)
{
    bool is_plain = *text;
    for (const char *at = text; *at; at++)
        is_plain &= isalnum((unsigned char)*at) || strchr("+,-./:=@_", *at);
    buffer_add_text(out, is_plain ? "" : "'");
    for (; *text; text++)
        if (*text == '\'')
            buffer_add_text(out, "'\\''");
        else
            buffer_add_char(out, *text);
    buffer_add_text(out, is_plain ? "" : "'");
}
