/* How profilers' output is to be read, and where it goes. */
#pragma once

#include "analysis/filter.h"

/* Input past these is an ERROR_LIMIT. */
enum {
    INPUT_MAX_DEPTH = 100000,
    INPUT_MAX_PROFILE_BYTES = 1 << 30, /* of distinct stacks and names: 30 million frames or so */
};

/* All zeros is the default. The strings are borrowed. */
struct input_options {
    const char *format; /* NULL: recognise each file's */
    bool ordered;       /* fill the profile's `steps` too */
    bool differential;  /* take folded text with two counts on its lines as before and after */

    bool pid, tid;              /* add them to the root frame */
    bool mark_kernel, mark_jit; /* see model/spelling.h */
    bool addresses;             /* of frames without a symbol */
    bool find_inlined, inlined_context, source_lines;
    const char *event; /* NULL: the first one */
    bool omit_thread_names, shorten_packages;

    struct filter filter;
};

static inline void input_options_release(struct input_options *options)
{
    filter_release(&options->filter);
}
DEFINE_AUTO_VALUE(input_options_release, struct input_options)

struct input {
    struct profile *profile;
    struct profile *before; /* the first counts of differential text, else NULL */
};
