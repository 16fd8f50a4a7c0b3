/* The bytes of an archive's volumes, and the names of its files. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

/* The length of `path` without the suffix of any compressor that libpcp knows. */
size_t volume_plain_length(const char *path);

/* The path of the file `part` of an archive, such as "meta" or "0", with its compressor's suffix if
 * it has one; or NULL. The caller frees it. */
char *volume_find_part(const char *archive, const char *part);

/* Likewise. */
char *volume_find(const char *archive, uint32_t number);

/* Whether it is compressed, and by xz or zstd, which are what pmlogger_daily uses. */
bool volume_is_packed(const char *archive, uint32_t number);

/* Appends the bytes of a plain or such a volume from `from` up to `until`, or to its end if that
 * comes first. Returns false for any other, for damage, or if `out` would outgrow `max_bytes`. */
bool volume_read(const char *archive, uint32_t number, uint64_t from, uint64_t until,
                 size_t max_bytes, struct buffer *out);
