/* Finding and running flamegraph-helper, which alone touches targets and their files. */
#pragma once

#include "collector/arguments.h"
#include "collector/message.h"

/* Beside this program, as in the build directory, or else where the agent is installed. The caller
 * frees it. */
char *helper_path(void);

/* Arguments with what the environment says of debug files. */
struct collector_arguments helper_arguments(const char *request);

/* Runs a mode other than `collect` to its end, with `input` on its standard input. Prints its
 * NOTEs, returns its FAILED, and passes the other messages to `visit`. */
struct error *helper_ask(const char *mode, const struct collector_arguments *arguments,
                         const struct buffer *input,
                         void (*visit)(void *context, const struct message *message),
                         void *context);
