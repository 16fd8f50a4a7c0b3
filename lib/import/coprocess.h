/* The programs that readers run. */
#pragma once

#include "base/error.h"

/* Starts argv[0] from the PATH, with these as its standard input and output. An ERROR_NOT_FOUND
 * says that it is not installed. */
struct error *coprocess_start(const char *const *argv, int input, int output, pid_t *pid);

/* Its status, as from waitpid(). */
int coprocess_wait(pid_t pid);
