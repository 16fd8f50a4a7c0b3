/* The arguments of a collector. Every user can read a command line, so the agent and
 * `record --local` have the monitor run a bare `flamegraph-helper collect`, and pass the KEY=VALUE
 * words in a file on COLLECTOR_ARGUMENTS_FD, each ended by a zero byte.
 *
 * The collector writes messages (message.h) to its standard output. SIGTERM or SIGINT makes it
 * finish early with what it has. It exits when its standard output has no reader left. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "os/identity.h"

#include <stdint.h>

#define COLLECTOR_DEBUG_DIRS "/usr/lib/debug"
#define COLLECTOR_ARGUMENTS_FD 3

/* Pins a pid to the process that had it when the request was accepted: any that starts later is
 * another. */
struct expected_process {
    pid_t pid;
    uint64_t start_ticks;
};

/* What the collector may use, besides its rings. 0 is no limit. */
struct collector_budget {
    uint64_t cpu_us_per_second, memory_bytes;
    bool shared;    /* and no more than its share of the shared budget (shared_budget.h) on its
                       standard input */
    bool renewable; /* another is started when it ends: see helper/sampler/renewal.c */
};

/* Strings are borrowed, and NULL for the default. */
struct collector_arguments {
    const char *request; /* as request_format() writes it */
    /* If `restricted`, only processes that `owner` may read are profiled, checked at the start and
     * after each exec, and kernel frames are shown only if the kernel would show them to `owner`.
     */
    bool restricted;
    struct identity owner;
    ARRAY(struct expected_process) expected;
    const char *deny; /* as deny_list_format() writes it */
    /* The target is a command about to be run: sample from its next exec, once STARTED is out. */
    bool from_exec;
    struct collector_budget budget;
    const char *debug_dirs;       /* with ':' between them; COLLECTOR_DEBUG_DIRS */
    const char *debuginfod_urls;  /* with blanks between them; none */
    const char *debuginfod_cache; /* a directory */
    unsigned debuginfod_wait_ms;  /* how long a job waits for downloads in all */
};

/* All the words, ended by NULL. Free them with collector_argv_free(). */
char **collector_words(const struct collector_arguments *arguments);
void collector_argv_free(char **argv);
DEFINE_AUTO(collector_argv_free, char **)

/* Makes the file in memory that the collector is to find on COLLECTOR_ARGUMENTS_FD. */
struct error *collector_arguments_file(const struct collector_arguments *arguments, int *fd);

/* The words after the mode, or if there are none, those of that file, which is then closed. Free
 * them with collector_argv_free(). */
struct error *collector_words_read(char *const *given, char ***words);

/* Borrows from `words`. The caller frees `expected.items`. */
struct error *collector_arguments_parse(char *const *words, struct collector_arguments *arguments);
