/* A fleet of live hosts: the options that name it, and a connection to each one's agent. */
#pragma once

#include "fleet/fleet.h"
#include "live/agent.h"

enum {
    HOSTS_MAX = 4096,
    HOSTS_OPTION_FILE = 0x7100,
    HOSTS_OPTION_PATIENCE,
    HOSTS_OPTION_BY_HOST,
};

/* clang-format off */
#define HOSTS_OPTIONS \
    { "host-file", required_argument, NULL, HOSTS_OPTION_FILE }, \
    { "patience", required_argument, NULL, HOSTS_OPTION_PATIENCE }
#define HOSTS_FRAME_OPTION { "by-host", no_argument, NULL, HOSTS_OPTION_BY_HOST }
/* clang-format on */

#define HOSTS_HELP                                                                                 \
    "  --host-file FILE     the same as -h for each host in this file; -h may be repeated\n"       \
    "  --patience SECONDS   how long a silent host may keep the others waiting (default: 3)\n"
#define HOSTS_FRAME_HELP "  --by-host            put each host's stacks under a frame of its own\n"

struct hosts_options {
    struct names *listed; /* the words of host files, which the source borrows */
    double patience_seconds;
    bool by_host;
};

static inline void hosts_options_release(struct hosts_options *options)
{
    names_free(options->listed);
}
DEFINE_AUTO_VALUE(hosts_options_release, struct hosts_options)

static inline bool hosts_owns(int option)
{
    return option >= HOSTS_OPTION_FILE && option <= HOSTS_OPTION_BY_HOST;
}

/* Takes one of the options above. A file's hosts are added to the source's. */
struct error *hosts_option(struct hosts_options *options, struct pcp_options *source, int option,
                           const char *value);

/* A file counts even if it lists one host, so that a script always gets the same form of output. */
static inline bool hosts_are_a_fleet(const struct hosts_options *options,
                                     const struct pcp_options *source)
{
    return source->hosts.count > 1 || options->listed || options->by_host;
}

struct hosts_fleet_task {
    struct error *(*run)(const void *context, struct agent *agent, struct visit *visit);
    const void *context;
    bool can_finish_early;
};

/* Fills an empty fleet with the source's hosts, each once, and with what the task gave on each.
 */
struct error *hosts_ask(const struct hosts_options *options, const struct pcp_options *source,
                        struct hosts_fleet_task fleet_task, struct fleet *fleet);

/* As remote_wait(), for an task. */
struct error *hosts_wait(struct agent *agent, const char *id, struct visit *visit,
                         struct catalog *catalog, struct listed_job **job);
