/* Object keys, made from a template such as "{host}/{date}/{job}". Each file adds its suffix. */
#pragma once

#include "store/summary.h"

#define S3_DEFAULT_KEY "{host}/{date}/{job}"

struct error *s3_key_check(const char *template);

/* Appends the key, encoded for a URL. Only the template's own slashes make folders. */
void s3_key_add(struct buffer *out, const char *template, const struct summary *job);
