/* What a terminal's log holds besides a profiler's output. */
#pragma once

#include "lines/field.h"

/* A shell's prompt, with or without a command after it. */
bool terminal_is_prompt(struct field line);

/* A banner, an error message or the like, which may be a frame only if other lines say so. */
bool terminal_is_message(struct field line);
