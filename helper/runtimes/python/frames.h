/* Capturing the frames of a thread's states. */
#pragma once

#include "runtimes/python/threads.h"

/* Returns the outermost frame that has code, or 0. */
uint64_t python_frames_add(const struct python_build *build, const struct python_states *states,
                           struct captured_stack *captured_stack);
