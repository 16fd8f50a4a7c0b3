#include "render/charset.h"

#include "base/memory.h"
#include "base/text.h"

#include <strings.h>

/* Those that every XML parser knows by this name. Under any other the file is declared UTF-8. */
static bool may_declare(const char *name)
{
    static const char *const known[] = { "UTF-8",      "US-ASCII",    "ISO-8859-1",
                                         "ISO-8859-2", "ISO-8859-15", "windows-1252" };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strcasecmp(name, known[i]) == 0)
            return true;
    return false;
}

struct error *charset_open(struct charset *charset, const char *name)
{
    charset->converter = iconv_open("UTF-8", name);
    if ((intptr_t)charset->converter == -1)
        return error_new(ERROR_USAGE, "unknown encoding '%s': 'iconv -l' lists the known ones",
                         name);
    charset->is_open = true;
    charset->xml_name = may_declare(name) ? name : NULL;
    return NULL;
}

void charset_release(struct charset *charset)
{
    if (charset->is_open)
        iconv_close(charset->converter);
    buffer_release(&charset->converted);
}

static bool is_utf8(const char *text, size_t length)
{
    uint32_t c;
    for (size_t size; length; text += size, length -= size)
        if (!(size = text_decode_utf8(text, length, &c)))
            return false;
    return true;
}

const char *charset_decode(struct charset *charset, const char *text, size_t *length)
{
    if (!charset->is_open || is_utf8(text, *length))
        return text;
    size_t left = *length, room = 4 * left;
    char *in = (char *)text, *start = buffer_reserve(&charset->converted, room), *out = start;
    iconv(charset->converter, NULL, NULL, NULL, NULL);
    if (iconv(charset->converter, &in, &left, &out, &room) == (size_t)-1 ||
        iconv(charset->converter, NULL, NULL, &out, &room) == (size_t)-1)
        return text;
    *length = out - start;
    return start;
}
