/* Capturing the frames of a thread's states. */
#pragma once

#include "runtimes/python/threads.h"

/* A frame's code, and how many bytes into that it is. False if it is no call of a function. */
bool python_frame_position(const struct python_layout *layout, struct remote *memory,
                           uint64_t frame, struct code_position *out);

/* The value of one of its local variables, or of the operands that follow them. */
static inline uint64_t python_frame_slot(struct remote *memory, uint64_t first, uint64_t index)
{
    return remote_u64(memory, first + index * sizeof(first)) & ~(uint64_t)PYTHON_REFERENCE_TAGS;
}

/* Returns the outermost frame that has code, or 0. */
uint64_t python_frames_add(const struct python_build *build, const struct python_states *states,
                           struct captured_stack *captured_stack);
