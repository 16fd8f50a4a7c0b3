/* The functions at one address, as a file's tables give them. */
#pragma once

#include "base/memory.h"

/* Stands for inlined calls that are nested too deeply to list. */
#define MORE_INLINED_CALLS "[more inlined calls]"

/* The strings lie in mapped files. What is unknown is NULL or 0. */
struct chained_call {
    const char *name; /* still mangled */
    const char *file;
    const char *directory; /* that a relative `file` starts from */
    unsigned line, first_line;
};

/* The most deeply inlined comes first. */
typedef ARRAY(struct chained_call) call_chain;

enum {
    CALL_CHAIN_MAX = 1024
};
