/* A stack other than the sampled one, as a part of a capture. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "runtimes/remote.h"
#include "unwind/stack.h"

/* Appends up to `limit` bytes from `start`: as many as are mapped. The copy that it returns lasts
 * until `out` grows. */
struct stack stack_copy_write(struct remote *memory, uint64_t start, size_t limit,
                              struct buffer *out);

/* Empty if there is none. */
struct stack stack_copy_read(struct cursor *in);
