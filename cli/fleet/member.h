/* One host of a fleet, as the parent and as its child see it. */
#pragma once

#include "base/error.h"
#include "model/profile.h"

struct member {
    char *name;          /* for people; it holds no password */
    const void *subject; /* for the task: how to reach the host, or its archives */

    /* What came back. A host that failed midway has both an error and a profile. */
    struct error *error;
    struct buffer text, pprof;
    char *hostname; /* what its profile calls it, or NULL */
    bool excused;   /* its error is named, but is no failure of the command */
};

/* What a child works with, and leaves its results in. */
struct visit {
    const struct member *member;
    int signals; /* as from signals_open(): the user wants it to finish now */
    struct buffer text;
    struct profile *profile;
    struct pulse *pulse;
};
