/* Asking a JVM to write /tmp/perf-PID.map, as `jcmd PID Compiler.perfmap` does.
 *
 * A JVM opens its socket for commands only on SIGQUIT, which ends any process that does not expect
 * it. So the signal is sent once at most, and only after every check that can be made from outside.
 * The work is done by a child with the JVM's own ids and no capability. It finishes, and cleans up,
 * even if the collector is killed. */
#pragma once

#include "os/procfs.h"

#include <stdbool.h>

/* `dir` is the process's in /proc. Returns a pipe that will carry an enum jvm_answer, or -1. */
int jvm_ask_for_map(int dir, const struct process_facts *facts, bool may_signal);
