/* The names, files and lines of JavaScript functions. */
#pragma once

#include "runtimes/v8/capture.h"

struct v8_function {
    struct v8_shared shared;
    const struct v8_script *script; /* NULL for a builtin, which has nothing below either */
    char *name;
    int32_t start, end; /* positions in the script */
    frame_id frame;     /* without a running line */
};

/* All zeros is empty. */
struct v8_functions {
    struct map by_address, scripts;
    size_t bytes;
    struct v8_named named;
};

void v8_functions_release(struct v8_functions *all);

/* Lasts until the next call. NULL if that is no function, or has moved since `shared` was read. */
const struct v8_function *v8_functions_find(struct v8_functions *all, const struct v8_heap *heap,
                                            struct walk *walk, struct v8_shared shared);

/* It has no running line if `position` lies outside the function, as -1 does. */
frame_id v8_function_frame(const struct v8_function *function, struct walk *walk, int32_t position,
                           bool inlined);
