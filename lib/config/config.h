/* flamegraph.conf, as pmdaflamegraph(1) describes it. */
#pragma once

#include "config/continuous.h"
#include "config/grant.h"
#include "os/deny.h"
#include "request/request.h"
#include "s3/settings.h"
#include "store/store.h"

/* Where PCP keeps things: from pcp.conf, which only the callers link the library to read. */
struct config_places {
    const char *var_dir;  /* PCP_VAR_DIR */
    const char *pcp_user; /* PCP_USER */
};

/* Under PCP_VAR_DIR. It has no setting, so that clients find it without the configuration. */
#define CONFIG_ARCHIVE_DIR "flamegraph/archives"

enum archiving {
    ARCHIVING_NONE,
    ARCHIVING_SHARED,  /* by the host's own pmloggers */
    ARCHIVING_PRIVATE, /* by one that the agent runs */
};

struct config {
    struct {
        const char *user, *capabilities; /* NULL for the default */
    } agent;
    struct request *defaults; /* its kind, seconds and hz */
    struct {
        uint64_t running, queued;
        uint64_t owner_ppm;             /* of each of those, for one owner other than root */
        uint64_t cpu_ppm, memory_bytes; /* for all collectors together */
        uint64_t timeout_ns;            /* for a process that has fallen silent or is overdue */
    } jobs;
    struct store store;
    struct s3_settings s3;
    struct {
        uint64_t age_ns, bytes, jobs;
    } keep;
    struct {
        uint64_t age_ns, bytes;
        uint64_t block_ns; /* how long a block is filled, at most */
        const char *archive_dir;
        uint64_t archive_age_ns;
    } events;
    struct {
        continuous_list requests;
        uint64_t cpu_ppm; /* millionths of all CPUs' time */
        uint64_t memory_bytes;
    } continuous;
    struct {
        const char *program, *debug_dirs; /* NULL for the default */
        const char *user;
    } collector;
    struct {
        const char *urls; /* NULL for none */
        const char *cache;
        uint64_t wait_ns;
    } debuginfod;
    struct {
        grant_list profile, read;
        struct deny_list deny;
        enum archiving pmlogger;
        uid_t pcp_uid; /* -1 if there is no such user */
    } access;
    const char *state_dir;
    struct names *strings; /* owns all of the above */
};

/* A file that does not exist gives the defaults, unless it is `required`. An error names the file
 * and line. */
struct error *config_load(const char *path, bool required, struct config_places places,
                          struct config **out);
void config_free(struct config *config);
DEFINE_AUTO(config_free, struct config *)

/* Sets the default kind, seconds or hz from text, with a request's checks. */
struct error *config_set_default(struct config *config, enum request_key key, const char *value);
