/* A function at one line of its source. */
#pragma once

struct source_frame {
    const char *name;    /* demangled, without its argument list */
    const char *symbol;  /* as the linker knows it, if that is not `name`; else NULL */
    const char *file;    /* to show beside the name; NULL if unknown, or not asked for */
    const char *path;    /* to open the source by, if more is known than `file`; else NULL */
    unsigned line;       /* that was running; 0 if unknown */
    unsigned first_line; /* where the function begins; 0 if unknown */
};
