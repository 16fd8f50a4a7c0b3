/* The options of commands that read profilers' output. They include the filters', and are used as
 * those are: see filter_options.h. */
#pragma once

#include "common/filter_options.h"
#include "import/input.h"

enum {
    OPTION_FROM = 0x1100,
    OPTION_PID,
    OPTION_TID,
    OPTION_KERNEL,
    OPTION_JIT,
    OPTION_ALL,
    OPTION_ADDRS,
    OPTION_INLINE,
    OPTION_CONTEXT,
    OPTION_SRCLINE,
    OPTION_EVENT_FILTER,
    OPTION_INCLUDE_TNAME,
    OPTION_NO_INCLUDE_TNAME,
    OPTION_NO_INCLUDE_TID,
    OPTION_SHORTEN_PKGS,
    OPTION_NO_SHORTEN_PKGS,
};

/* clang-format off */
#define INPUT_OPTIONS \
    { "from", required_argument, NULL, OPTION_FROM }, \
    { "pid", no_argument, NULL, OPTION_PID }, \
    { "tid", no_argument, NULL, OPTION_TID }, \
    { "kernel", no_argument, NULL, OPTION_KERNEL }, \
    { "jit", no_argument, NULL, OPTION_JIT }, \
    { "all", no_argument, NULL, OPTION_ALL }, \
    { "addrs", no_argument, NULL, OPTION_ADDRS }, \
    { "inline", no_argument, NULL, OPTION_INLINE }, \
    { "context", no_argument, NULL, OPTION_CONTEXT }, \
    { "srcline", no_argument, NULL, OPTION_SRCLINE }, \
    { "event-filter", required_argument, NULL, OPTION_EVENT_FILTER }, \
    { "include-tname", no_argument, NULL, OPTION_INCLUDE_TNAME }, \
    { "no-include-tname", no_argument, NULL, OPTION_NO_INCLUDE_TNAME }, \
    { "include-tid", no_argument, NULL, OPTION_TID }, \
    { "no-include-tid", no_argument, NULL, OPTION_NO_INCLUDE_TID }, \
    { "shorten-pkgs", no_argument, NULL, OPTION_SHORTEN_PKGS }, \
    { "no-shorten-pkgs", no_argument, NULL, OPTION_NO_SHORTEN_PKGS }, \
    FILTER_OPTIONS

#define INPUT_HELP \
    "Input, plain or compressed:\n" \
    "  --from FORMAT         perf, perf-data, folded, pprof, speedscope, cpuprofile, dtrace,\n" \
    "                        stap, ktap, bcc, bpftrace, gdb, eu-stack, jstack, jcmd, hprof\n" \
    "                        or xperf (default: recognise it)\n" \
    "  --pid, --tid          add the PID, or the PID and TID, to process names\n" \
    "  --kernel, --jit       mark kernel frames with _[k], JIT frames with _[j]\n" \
    "  --all                 both marks\n" \
    "  --addrs               show the addresses of frames that have no symbol\n" \
    "  --inline              find inlined functions with addr2line\n" \
    "  --context             with --inline, add file and line\n" \
    "  --srcline             add file and line from 'perf script -F +srcline'\n" \
    "  --event-filter EVENT  the perf event to count (default: the first)\n" \
    "  --no-include-tname    leave out the thread names of jstack\n" \
    "  --shorten-pkgs        write java.lang.Thread as j.l.Thread\n" \
    "\n" FILTER_HELP
/* clang-format on */

/* Takes what getopt returned, and optarg, which must outlive `options`. Any other option is
 * ignored. */
struct error *input_option(struct input_options *options, int option, const char *value);

/* input_read(), which also prints the profile's notes on standard error. Without paths, a terminal
 * on standard input is an ERROR_USAGE. */
struct error *input_read_aloud(char *const *paths, size_t path_count,
                               const struct input_options *options, struct input *out);
