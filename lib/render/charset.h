/* Text in a legacy encoding, as --encoding names it. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <iconv.h>
#include <stdbool.h>

/* All zeros converts nothing. */
struct charset {
    bool is_open;
    iconv_t converter;
    const char *xml_name; /* NULL unless a pure ASCII file may declare it */
    struct buffer converted;
};

struct error *charset_open(struct charset *charset, const char *name);
void charset_release(struct charset *charset);
DEFINE_AUTO_VALUE(charset_release, struct charset)

/* The text as UTF-8, valid until the next call. What is UTF-8 already is returned as it is, since
 * titles come from the terminal whatever the file holds. Updates *length. */
const char *charset_decode(struct charset *charset, const char *text, size_t *length);
