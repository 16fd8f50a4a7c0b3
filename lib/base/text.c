#include "base/text.h"

#include <ctype.h>
#include <sys/param.h>

bool text_to_u64(const char *text, uint64_t *out)
{
    uint64_t value = 0;
    for (const char *digit = text; *digit; digit++)
        if (!isdigit((unsigned char)*digit) || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, *digit - '0', &value))
            return false;
    *out = value;
    return *text != '\0';
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

unsigned text_distance(const char *a, const char *b)
{
    enum {
        LONGEST = 63
    };
    size_t rows = strnlen(a, LONGEST), columns = strnlen(b, LONGEST);
    uint8_t cost[LONGEST + 1][LONGEST + 1] = { 0 };
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (!i || !j) {
                cost[i][j] = i + j;
                continue;
            }
            int best = cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]);
            best = MIN(best, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}

void text_add_utf8(struct buffer *out, uint32_t c)
{
    if (c > 0x10ffff || (c & ~0x7ffU) == 0xd800)
        c = 0xfffd;
    static const uint8_t lead[] = { 0, 0xc0, 0xe0, 0xf0 };
    int more = (c >= 0x80) + (c >= 0x800) + (c >= 0x10000);
    buffer_add_char(out, lead[more] | c >> 6 * more);
    while (more--)
        buffer_add_char(out, 0x80 | (c >> 6 * more & 0x3f));
}

size_t text_decode_utf8(const char *text, size_t size, uint32_t *code_point)
{
    static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
    if (!size)
        return 0;
    uint8_t lead = *text;
    size_t length = lead < 0x80 ? 1 : lead < 0xc0 ? 0 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    if (!length || length > size || lead > 0xf4)
        return 0;
    uint32_t value = length == 1 ? lead : lead & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (text[i] & 0x3f);
    }
    if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value < 0xe000))
        return 0;
    *code_point = value;
    return length;
}

size_t text_fit(const char *text, size_t size, size_t columns)
{
    size_t at = 0;
    while (at < size) {
        uint32_t c = 0;
        size_t length = text_decode_utf8(text + at, size - at, &c), width = c >= 0x2e80 ? 2 : 1;
        if (width > columns)
            break;
        columns -= width;
        at += length ? length : 1;
    }
    return at;
}

void text_add_printable(struct buffer *out, const char *text)
{
    for (size_t left = strlen(text), length; left; text += length, left -= length) {
        uint32_t c;
        length = text_decode_utf8(text, left, &c);
        if (length && c >= 0x20 && (c < 0x7f || c >= 0xa0)) {
            buffer_add(out, text, length);
        } else {
            buffer_printf(out, "\\x%02x", (unsigned char)*text);
            length = 1;
        }
    }
}

bool text_is_secret(const char *secret, const char *guess)
{
    size_t length = strlen(secret), guess_length = strlen(guess);
    volatile size_t difference = length ^ guess_length;
    for (size_t i = 0; length && i < guess_length; i++)
        difference |= (unsigned char)(guess[i] ^ secret[i % length]);
    return !difference;
}
