/* Reads what profilers write: recognises the format, and streams it into a profile. */
#pragma once

#include "import/options.h"

void input_release(struct input *input);
DEFINE_AUTO_VALUE(input_release, struct input)

/* Sums the files, then applies the filter. No paths, or "-", is standard input. The profile's notes
 * tell what was skipped or filtered out: show them to the user. A file without stacks is an
 * ERROR_MALFORMED that says what it looked like. Release `out` after a failure too. */
struct error *input_read(char *const *paths, size_t path_count, const struct input_options *options,
                         struct input *out);
