/* Asking a JVM to write /tmp/perf-PID.map, as `jcmd PID Compiler.perfmap` does.
 *
 * A JVM opens its socket for commands only on SIGQUIT, which ends any process that does not expect
 * it. So the signal is sent once at most, and only after every check that can be made from outside.
 */
#pragma once

#include "attach/attached.h"
#include "ipc/jvm_answer.h"

/* Returns an enum jvm_answer. It sends no signal unless `word` is "signal". */
uint8_t jvm_ask_for_map(const struct attached *process, const char *word);
