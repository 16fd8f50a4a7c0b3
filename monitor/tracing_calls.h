/* Calls for tracefs: the formats of tracepoints, and a job's probes.
 *
 * A probe is in a process's code only while an event on that process is open, so it goes when the
 * collector does. Its definition is then inert. A janitor process removes that too, even after a
 * SIGKILL; should both be killed, a later job does. */
#pragma once

#include "monitor.h"

/* Whether the job may have events of the tracepoint with that id. */
bool tracing_allows(const struct exchange *exchange, uint64_t id);

call_answerer tracing_open_format, tracing_begin_probes, tracing_add_probe;

/* Waits until the job's probes, if it has any, are removed. */
void tracing_end_probes(void);
