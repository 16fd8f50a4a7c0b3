#include "import/symbol.h"

#include "base/demangle.h"
#include "base/memory.h"

#include <ctype.h>

struct field symbol_demangled(struct field name, struct buffer *decoded)
{
    if (!field_starts_with(name, "_Z") && !field_starts_with(name, "_R"))
        return name;
    AUTO(free) char *mangled = xstrndup(name.text, name.length);
    demangle_add(decoded, mangled);
    return field_starts_with(name, buffer_text(decoded)) ? name : field_of(buffer_text(decoded));
}

static bool has_at(struct field name, size_t at, const char *text)
{
    return field_starts_with((struct field){ name.text + at, name.length - at }, text);
}

/* Without a final `prefix` and hexadecimal digits. */
static struct field without_hex(struct field name, const char *prefix)
{
    struct field start = name;
    while (start.length && isxdigit((unsigned char)field_end(start)[-1]))
        start.length--;
    if (start.length == name.length || start.length <= strlen(prefix) ||
        !field_ends_with(start, prefix))
        return name;
    return (struct field){ name.text, start.length - strlen(prefix) };
}

struct field symbol_without_offset(struct field name)
{
    struct field sizeless = without_hex(name, "/0x"), bare = without_hex(sizeless, "+0x");
    return bare.length < sizeless.length ? bare : name;
}

static bool follows_operator(struct field name, size_t at)
{
    if (!field_ends_with((struct field){ name.text, at }, "operator"))
        return false;
    at -= strlen("operator");
    return !at || !(isalnum((unsigned char)name.text[at - 1]) || name.text[at - 1] == '_');
}

size_t symbol_step(struct field name, size_t at, int *depth)
{
    static const char *const operators[] = { "()", "<=>", "->", "<<", ">>", "<", ">" };
    char c = name.text[at];
    if ((c == '(' || c == '<' || c == '>' || c == '-') && follows_operator(name, at))
        for (size_t i = 0; i < COUNT_OF(operators); i++)
            if (has_at(name, at, operators[i]))
                return at + strlen(operators[i]);
    if (c == '-' && has_at(name, at, "->"))
        return at + 2;
    if (c == '(' || c == '<' || c == '{' || c == '[')
        ++*depth;
    else if (*depth && (c == ')' || c == '>' || c == '}' || c == ']'))
        --*depth;
    return at + 1;
}

struct field symbol_without_arguments(struct field name)
{
    if (!memchr(name.text, '(', name.length))
        return name;
    size_t list = name.length;
    int depth = 0;
    for (size_t at = 0; at < name.length;) {
        bool outside = depth == 0;
        size_t next = symbol_step(name, at, &depth);
        if (outside && depth && name.text[at] == '(' && at && !strchr(" .:", name.text[at - 1]))
            list = at;
        else if (outside && has_at(name, at, "::"))
            list = name.length;
        at = next;
    }
    return (struct field){ name.text, list };
}

struct field symbol_before_inlined(struct field name)
{
    /* V8 names a compiled regular expression by its source. */
    if (!memchr(name.text, '>', name.length) || !field_find(name, "->") ||
        field_starts_with(name, "RegExp"))
        return name;
    int depth = 0;
    for (size_t at = 0; at + 2 < name.length; at = symbol_step(name, at, &depth))
        if (at && !depth && has_at(name, at, "->") && name.text[at - 1] != ' ' &&
            !follows_operator(name, at))
            return (struct field){ name.text, at };
    return name;
}
