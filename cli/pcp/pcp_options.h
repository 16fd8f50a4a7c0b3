/* PCP's usual options: where the metrics come from, and in which zone times are read and shown. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

#include <getopt.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    PCP_OPTION_TOKEN_FILE = 0x7000,
};

/* For a command's options. It has "h:" or "a:" or both among its letters, and PCP_LETTERS. */
#define PCP_LETTERS "zZ:"
/* clang-format off */
#define PCP_ZONE_OPTIONS \
    { "hostzone", no_argument, NULL, 'z' }, { "timezone", required_argument, NULL, 'Z' }
#define PCP_HOST_OPTIONS \
    { "host", required_argument, NULL, 'h' }, \
    { "token-file", required_argument, NULL, PCP_OPTION_TOKEN_FILE }
#define PCP_ARCHIVE_OPTIONS { "archive", required_argument, NULL, 'a' }
/* clang-format on */

#define PCP_ZONE_HELP                                                                              \
    "  -z, --hostzone       times are in the zone of the profiled host\n"                          \
    "  -Z, --timezone ZONE  times are in this zone\n"
#define PCP_HOST_HELP                                                                              \
    "  -h, --host HOST      ask the pmcd of this host (default: the local one)\n"                  \
    "  --token-file FILE    present the token in this file\n"
#define PCP_ARCHIVE_HELP                                                                           \
    "  -a, --archive NAME   an archive or a directory of them; may be repeated\n"

/* Strings are borrowed from the command line or the environment. */
struct pcp_options {
    ARRAY(const char *) hosts, archives;
    const char *token_file, *zone;
    const char *token; /* in place of the file */
    bool host_zone;
    bool is_one_of_many; /* errors leave it to the caller to name the host */
};

void pcp_options_release(struct pcp_options *source);
DEFINE_AUTO_VALUE(pcp_options_release, struct pcp_options)

/* Returns false if `option` is none of those above. */
bool pcp_option(struct pcp_options *source, int option, const char *value);

/* Fills what no option gave from the variables that pcp(1) passes its own options on in. */
void pcp_add_environment(struct pcp_options *source);

/* A host's specification without its attributes, which may hold a password. The caller frees it. */
char *pcp_host_name(const char *specification);

/* Makes the chosen zone that of libpcp and of localtime(). -z takes it from the current context. */
struct error *pcp_use_zone(const struct pcp_options *source);

/* A time of day in that zone, with its date, as -S and -T take it. */
struct pcp_time {
    char text[32];
};
struct pcp_time pcp_time(uint64_t wall_ns);

/* The same with its offset from UTC, for a note that is kept in a file and read elsewhere. */
struct pcp_time pcp_zoned_time(uint64_t wall_ns);

/* An error that ends in the text for a PCP status code, and has the nearest kind. */
MAKES_ERROR(2) struct error *pcp_error(int status, const char *format, ...);
