/* A threading.Lock does not record who holds it. But a frame that is within `with lock:` keeps the
 * lock's __exit__ among its operands. */
#pragma once

#include "runtimes/python/frames.h"

/* Whether the frame is about to enter a `with`, and so is calling __enter__. */
bool python_frame_enters_with(const struct python_layout *layout, struct remote *memory,
                              uint64_t frame);

/* Visits the object of each `with` that the frame is in, if that is of a type written in C. */
void python_frame_holds(const struct python_layout *layout, struct remote *memory, uint64_t frame,
                        void (*visit)(void *context, uint64_t object), void *context);
