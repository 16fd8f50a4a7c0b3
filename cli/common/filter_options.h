/* The filters' options, which every command that shows a profile takes. A command puts
 * FILTER_OPTIONS in its table and FILTER_HELP in its help, and offers each option that it does not
 * know to filter_option(). */
#pragma once

#include "analysis/filter.h"

#include <getopt.h>

enum {
    OPTION_KEEP = 0x1000,
    OPTION_DROP,
    OPTION_FOCUS,
    OPTION_HIDE,
    OPTION_FOLD_RECURSION,
    OPTION_MERGE_THREADS,
    OPTION_RANGE,
    OPTION_WHERE,
    OPTION_GROUP_BY,
    OPTION_FRAMES,
    OPTION_LINES,
    OPTION_VALUE,
    OPTION_NO_IDLE,
};

/* clang-format off */
#define FILTER_OPTIONS \
    { "where", required_argument, NULL, OPTION_WHERE }, \
    { "group-by", required_argument, NULL, OPTION_GROUP_BY }, \
    { "frames", required_argument, NULL, OPTION_FRAMES }, \
    { "lines", no_argument, NULL, OPTION_LINES }, \
    { "value", required_argument, NULL, OPTION_VALUE }, \
    { "no-idle", no_argument, NULL, OPTION_NO_IDLE }, \
    { "keep", required_argument, NULL, OPTION_KEEP }, \
    { "drop", required_argument, NULL, OPTION_DROP }, \
    { "focus", required_argument, NULL, OPTION_FOCUS }, \
    { "hide", required_argument, NULL, OPTION_HIDE }, \
    { "fold-recursion", no_argument, NULL, OPTION_FOLD_RECURSION }, \
    { "merge-threads", no_argument, NULL, OPTION_MERGE_THREADS }, \
    { "range", required_argument, NULL, OPTION_RANGE }

#define FILTER_HELP \
    "Filters:\n" \
    "  --where LABEL=VALUE   only those samples; may be repeated. The labels are host, job,\n" \
    "                        pid, tid, comm, thread, cgroup, unit, container, pod\n" \
    "                        and namespace\n" \
    "  --group-by LABEL,...  a frame for each value, at the root\n" \
    "  --frames CHOICE       mixed (default), script or native\n" \
    "  --lines               a frame for each line of source\n" \
    "  --value NAME          weigh by a kind's second value, such as the count of allocations\n" \
    "  --no-idle             leave out threads that only wait for work\n" \
    "  --keep REGEX          only stacks with a frame that matches\n" \
    "  --drop REGEX          no stack with a frame that matches\n" \
    "  --focus FUNCTION      only that function and what it calls\n" \
    "  --hide REGEX          count frames that match in their callers\n" \
    "  --fold-recursion      one frame for a function that calls itself\n" \
    "  --merge-threads       worker-1 and worker-2 become worker-*\n" \
    "  --range FROM,UNTIL    only these seconds, counted from the first sample\n"
/* clang-format on */

/* Takes what getopt returned, and optarg. Any other option is ignored. */
struct error *filter_option(struct filter *filter, int option, const char *value);
