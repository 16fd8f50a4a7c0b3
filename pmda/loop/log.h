/* The agent's log. */
#pragma once

#include "base/error.h"

#include <syslog.h>

/* Writes a line to the agent's log. Users' text in it is made printable. */
__attribute__((format(printf, 2, 3))) void log_line(int priority, const char *format, ...);

/* Logs the error, if there is one, and frees it. `subject` goes before it, and may be NULL. */
void log_warning(const char *subject, struct error *err);
