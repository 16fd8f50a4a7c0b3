/* Where separate debug files come from. */
#pragma once

enum debug_place {
    DEBUG_IN_TARGET, /* `where` is an absolute path in the target's root */
    DEBUG_ON_HOST,   /* `where` is an absolute path in ours; only a matching build id will do */
    DEBUG_BY_SERVER, /* `where` is a build id in hex, for debuginfod */
};

enum {
    DEBUG_PENDING = -2 /* the server has not answered yet */
};

/* How an image finds separate debug files. */
struct debug_source {
    /* Returns a descriptor of a regular file that the caller closes, -1, or DEBUG_PENDING. */
    int (*open)(void *context, enum debug_place place, const char *where);
    void *context;
    const char *dirs; /* with ':' between them; borrowed for the life of the image */
};
