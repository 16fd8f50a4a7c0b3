/* Running one of our programs without privilege. */
#pragma once

#include "monitor.h"

enum {
    PROGRAM_FD_COUNT = FETCHER_FD + 1,
    PROGRAM_MAX_WORDS = 512,
};

/* What is to be on each descriptor from 0 up; -1 for nothing, or /dev/null if it is a standard one.
 */
struct program_fds {
    int at[PROGRAM_FD_COUNT];
};

struct program_run {
    const char *file, *mode; /* `mode` is the first argument, unless it is NULL */
    char *const *words;
    struct identity user;
    gid_t group; /* one more, or 0 */
    struct program_fds fds;
};

/* Closes every other descriptor. */
void program_place_fds(struct program_fds fds);

/* The caller frees it. */
char *program_path(const struct policy *policy, const char *file);

/* Exits with 127 if it cannot. */
__attribute__((noreturn)) void program_exec(const struct policy *policy, struct program_run run);
