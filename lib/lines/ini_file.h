/* Files of [section] and key = value lines, however they were saved. */
#pragma once

#include "base/error.h"

/* The value has no quotes around it, and may be empty. */
typedef struct error *ini_visitor(void *context, const char *section, const char *key,
                                  const char *value);

/* Visits each setting in `fd`. An error names `path` and the line, and quotes none of it. */
struct error *ini_file_read(int fd, const char *path, int max_line_bytes, ini_visitor *visit,
                            void *context);
