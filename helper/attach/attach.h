/* `flamegraph-helper attach RUNTIME [WORD]`: asks a runtime for something through its own socket.
 *
 * The monitor runs it with the ids of that process and no capability. It finishes, and cleans up,
 * even if the collector is killed. */
#pragma once

/* Writes one byte to standard output, and returns the exit status. */
int attach_run(char **words);
