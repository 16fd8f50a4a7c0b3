/* The helper's modes that read files without sampling. As in a collector, this process only gets
 * them from the monitor, and a confined child parses them and writes messages
 * (collector/message.h). */
#pragma once

#include "collector/arguments.h"
#include "debuginfod/downloads.h"
#include "sampler/files.h"
#include "symbols/image.h"

/* The child's means. */
struct inspector {
    int calls;
    struct downloads *downloads;
    const char *debug_dirs;
};

/* The context of a `struct debug_source`. Without a `file`, the target's root is our own. */
struct inspected {
    const struct inspector *inspector;
    uint32_t file;
};

/* `of` must outlive the images that use the result. */
struct debug_source inspector_source(struct inspected *of);

/* Waits, at most until the deadline, for what debuginfod has of the image. */
void inspector_await(const struct inspector *inspector, struct image *image);

/* Runs `examine` in the child, which then writes FINISHED. It can ask for `memory`, a /proc/PID/mem
 * or -1. */
struct error *inspection_run(const struct collector_arguments *arguments, struct files *files,
                             int memory,
                             void (*examine)(const struct inspector *inspector, void *context),
                             void *context);

struct error *inspection_confine(void);

/* `survey request=pid=N`: PLAN lines about each file of which the process runs code. Where a
 * package may have a file's debug files, its remedy is an ORIGIN instead, whose `frame` is the
 * remedy for when none has. The request may also be the path of one file, or as programs_list()
 * says. */
int inspect_survey(const struct collector_arguments *arguments);

/* `symbolize`: reads ORIGINs, and writes back those that it can name, with the name as `frame`.
 * Any PLAN among them is the path of one more file to look in. */
int inspect_symbolize(const struct collector_arguments *arguments);
