/* Finding and running flamegraph-helper, which alone touches targets and their files. */
#pragma once

#include "collector/arguments.h"
#include "collector/message.h"

#define HELPER_PROGRAM "flamegraph-helper"

/* Beside this program, as in the build directory, or else where the agent is installed. The caller
 * frees it. */
char *helper_path(const char *program);

/* The command that has the monitor run a mode of the helper, for collector_argv_free(). Without
 * `with_words`, the arguments must be passed in their file. */
struct error *helper_command(const char *mode, const struct collector_arguments *arguments,
                             bool with_words, char ***argv);

/* Arguments with what the environment says of debug files. */
struct collector_arguments helper_arguments(const char *request);

/* Runs a mode other than `collect` to its end, with `input` on its standard input. Prints its
 * NOTEs, returns its FAILED, and passes the other messages to `visit`. */
struct error *helper_ask(const char *mode, const struct collector_arguments *arguments,
                         const struct buffer *input,
                         void (*visit)(void *context, const struct message *message),
                         void *context);
