/* What is read in the hold. A frame points to a closure, which the garbage collector may move at
 * any moment. So the closure is traded for its SharedFunctionInfo, which seldom moves, and for
 * enough of that to tell later whether it has. */
#pragma once

#include "runtimes/v8/heap.h"

struct v8_shared {
    uint64_t object, scope, script;
    uint64_t name_hash; /* 0 if it was not read */
};

/* A hint to the hold of which functions have been named, and need no `name_hash`. */
struct v8_named {
    _Atomic uint64_t marks[4096];
};

void v8_named_set(struct v8_named *named, struct v8_shared shared, bool is_named);

/* The offset of the fields that follow a ScopeInfo's variables. Its flags say which there are. */
uint64_t v8_scope_tail(const struct v8_layout *layout, struct remote *memory, uint64_t scope,
                       uint32_t *flags);

struct v8_shared v8_shared_read(const struct v8_layout *layout, struct remote *memory,
                                uint64_t object);

void v8_capture(const struct v8_layout *layout, const struct v8_named *named,
                const struct sample *sample, struct remote *memory, struct buffer *out);

/* False if the capture does not have that closure. */
bool v8_capture_find(struct cursor capture, uint64_t closure, struct v8_shared *shared);
