#include "base/spell.h"

#include "base/clock.h"
#include "base/text.h"

#include <math.h>
#include <sys/param.h>

enum {
    REPLACEMENT_CHARACTER = 0xfffd
};

void spell_u64(struct buffer *out, uint64_t number)
{
    char digits[20], *end = digits + sizeof(digits), *first = end;
    do
        *--first = '0' + number % 10;
    while (number /= 10);
    buffer_add(out, first, end - first);
}

static void add_decimal(struct buffer *out, double number, int significant, int least_decimals)
{
    if (number < 0)
        buffer_add_char(out, '-');
    number = fabs(number);
    if (number < 0x1p64 && number == (double)(uint64_t)number) {
        spell_u64(out, number);
        return;
    }
    int whole_digits = isfinite(number) ? (int)floor(log10(number)) + 1 : 0;
    int decimals = MAX(significant - whole_digits, least_decimals);
    buffer_printf(out, "%.*f", decimals, number);
    while (decimals && out->data[out->size - 1] == '0')
        out->size--;
    out->size -= out->data[out->size - 1] == '.';
}

void spell_number(struct buffer *out, double number)
{
    add_decimal(out, number, 15, 0);
}

void spell_grouped(struct buffer *out, double number)
{
    size_t start = out->size + (number < 0);
    add_decimal(out, number, 3, fabs(number) < 1000 ? 2 : 0);
    const char *point = memchr(out->data + start, '.', out->size - start);
    for (size_t at = point ? (size_t)(point - out->data) : out->size; at > start + 3;) {
        at -= 3;
        buffer_add_char(out, '\0');
        memmove(out->data + at + 1, out->data + at, out->size - at - 1);
        out->data[at] = ',';
    }
}

void spell_time(struct buffer *out, uint64_t wall_ns)
{
    /* gmtime_r() would open the time zone's file, which a confined process may not. */
    uint64_t seconds = wall_ns / NS_PER_SECOND;
    unsigned days = seconds / 86400, year = 1970, month = 1;
    for (;; month++) {
        if (month > 12) {
            month = 1;
            year++;
        }
        bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        unsigned length = month == 2 ? 28U + leap : 30 + (month + month / 8) % 2;
        if (days < length)
            break;
        days -= length;
    }
    unsigned of_day = seconds % 86400;
    buffer_printf(out, "%u-%02u-%02uT%02u:%02u:%02u.%03uZ", year, month, days + 1, of_day / 3600,
                  of_day / 60 % 60, of_day % 60, (unsigned)(wall_ns / NS_PER_MS % 1000));
}

static void add_json_escape(struct buffer *out, uint32_t c)
{
    if (c == '"' || c == '\\')
        buffer_printf(out, "\\%c", c);
    else if (c < 0x10000)
        buffer_printf(out, "\\u%04x", c);
    else
        buffer_printf(out, "\\u%04x\\u%04x", 0xd7c0 + (c >> 10), 0xdc00 + (c & 0x3ff));
}

static void add_xml_escape(struct buffer *out, uint32_t c)
{
    const char *plain = c == '<'    ? "&lt;"
                        : c == '>'  ? "&gt;"
                        : c == '&'  ? "&amp;"
                        : c == '"'  ? "&quot;"
                        : c == '\\' ? "\\"
                                    : NULL;
    bool allowed = c == '\t' || c == '\n' || (c >= 0xa0 && c != 0xfffe && c != 0xffff);
    if (plain)
        buffer_add_text(out, plain);
    else
        buffer_printf(out, "&#x%x;", allowed ? c : REPLACEMENT_CHARACTER);
}

static void add_escaped(struct buffer *out, const char *text, size_t length,
                        void (*add_escape)(struct buffer *, uint32_t))
{
    static const bool special[256] = { [0 ... 0x1f] = true,   ['"'] = true, ['&'] = true,
                                       ['<'] = true,          ['>'] = true, ['\\'] = true,
                                       [0x7f ... 0xff] = true };
    for (size_t at = 0; at < length;) {
        size_t start = at;
        while (at < length && !special[(uint8_t)text[at]])
            at++;
        buffer_add(out, text + start, at - start);
        if (at < length) {
            uint32_t c;
            size_t size = text_decode_utf8(text + at, length - at, &c);
            add_escape(out, size ? c : REPLACEMENT_CHARACTER);
            at += size ? size : 1;
        }
    }
}

void spell_json(struct buffer *out, const char *text, size_t length)
{
    buffer_add_char(out, '"');
    add_escaped(out, text, length, add_json_escape);
    buffer_add_char(out, '"');
}

void spell_xml(struct buffer *out, const char *text, size_t length)
{
    add_escaped(out, text, length, add_xml_escape);
}

void spell_url(struct buffer *out, const char *text, const char *kept)
{
    static const char unreserved[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~";
    for (; *text; text++) {
        if (strchr(unreserved, *text) || strchr(kept, *text))
            buffer_add_char(out, *text);
        else
            buffer_printf(out, "%%%02X", (unsigned char)*text);
    }
}
