/* Files that may be compressed with gzip, xz, zstd or bzip2. */
#pragma once

#include "lines/source.h"

/* For source_open_stream(). `fd` stays the caller's. */
struct byte_stream unpack_stream(int fd);

bool unpack_is_compressed(const struct byte_stream *bytes);
