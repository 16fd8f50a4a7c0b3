#include "formats/symbol.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

static bool has_at(const char *name, size_t length, size_t at, const char *text)
{
    return length - at >= strlen(text) && memcmp(name + at, text, strlen(text)) == 0;
}

/* The length without a final `mark`, "0x" and digits. */
static size_t without_hex(const char *name, size_t length, char mark)
{
    size_t at = length;
    while (at && isxdigit((unsigned char)name[at - 1]))
        at--;
    bool found =
        at < length && at > 3 && name[at - 3] == mark && has_at(name, length, at - 2, "0x");
    return found ? at - 3 : length;
}

size_t symbol_without_offset(const char *name, size_t length)
{
    size_t sizeless = without_hex(name, length, '/'), bare = without_hex(name, sizeless, '+');
    return bare < sizeless ? bare : length;
}

static bool follows_operator(const char *name, size_t at)
{
    size_t word = strlen("operator");
    return at >= word && memcmp(name + at - word, "operator", word) == 0 &&
           (at == word ||
            !(isalnum((unsigned char)name[at - word - 1]) || name[at - word - 1] == '_'));
}

/* Steps over one character, or over an operator's name or an arrow, whose signs are no brackets. */
static size_t step(const char *name, size_t length, size_t at, int *depth)
{
    static const char *const operators[] = { "()", "<=>", "->", "<<", ">>", "<", ">" };
    char c = name[at];
    if ((c == '(' || c == '<' || c == '>' || c == '-') && follows_operator(name, at))
        for (size_t i = 0; i < sizeof(operators) / sizeof(*operators); i++)
            if (has_at(name, length, at, operators[i]))
                return at + strlen(operators[i]);
    if (c == '-' && has_at(name, length, at, "->"))
        return at + 2;
    if (c == '(' || c == '<' || c == '{' || c == '[')
        ++*depth;
    else if (*depth && (c == ')' || c == '>' || c == '}' || c == ']'))
        --*depth;
    return at + 1;
}

size_t symbol_without_arguments(const char *name, size_t length)
{
    /* V8 names compiled regular expressions by their source. */
    if (!memchr(name, '(', length) || has_at(name, length, 0, "RegExp"))
        return length;
    size_t list = length;
    int depth = 0;
    for (size_t at = 0; at < length;) {
        bool outside = depth == 0;
        size_t next = step(name, length, at, &depth);
        if (outside && depth && name[at] == '(' && at && !strchr(" .:", name[at - 1]))
            list = at;
        else if (outside && has_at(name, length, at, "::"))
            list = length;
        at = next;
    }
    return list;
}

size_t symbol_before_inlined(const char *name, size_t length)
{
    if (!memmem(name, length, "->", 2) || has_at(name, length, 0, "RegExp"))
        return length;
    int depth = 0;
    for (size_t at = 0; at + 2 < length; at = step(name, length, at, &depth))
        if (at && !depth && has_at(name, length, at, "->") && name[at - 1] != ' ' &&
            !follows_operator(name, at))
            return at;
    return length;
}
