/* Which CPython a file holds, and where its variables are, even if it has no symbols. */
#pragma once

#include "runtimes/python/layout.h"
#include "runtimes/runtime.h"

struct python_build {
    struct python_layout layout;
    uint64_t runtime, runtime_bytes, code_type;
};

bool python_build_recognize(struct image *image, const char *path);

/* The process need not have initialised Python yet. */
struct error *python_build_find(const struct runtime_target *target, struct buffer *version,
                                struct python_build *build);
