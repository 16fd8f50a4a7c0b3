/* Asking another program a short question. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <stdbool.h>

/* Runs argv[0] from the PATH with `input` as its standard input, and appends its standard output.
 * Its standard error is ours unless `quiet`. Sets *status as waitpid() does. */
struct error *query_run(const char *const *argv, const struct buffer *input, bool quiet,
                        struct buffer *output, int *status);

/* What it prints, or NULL if it is missing, fails or takes more than ten seconds. The caller frees
 * the text. */
char *query_program(const char *const *argv, const char *input);
