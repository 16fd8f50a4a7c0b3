/* A monitor process: what root has told it, and whom it serves. */
#pragma once

#include "base/error.h"
#include "monitor/protocol.h"
#include "os/deny.h"

struct monitor;

/* From the command line, which the agent or pmflamegraph writes while it still has privilege. */
struct policy {
    struct identity own_user;      /* of the agent, the publisher and the sampler */
    struct identity confined_user; /* of what parses targets' bytes or uses the network */
    gid_t proc_group, store_group; /* 0 for none */
    struct deny_list deny;
    const char *directory; /* of the programs */
    const char *collector; /* in place of the usual one, or NULL */
    const char *configured[CONFIGURED_COUNT];
    uint64_t pmcd_pipe; /* the inode of one to the agent */
    pid_t agent;
    void (*serve)(struct monitor *monitor); /* runs a job's monitor */
};

enum caller_role {
    FROM_AGENT = 1 << 0,
    FROM_SAMPLER = 1 << 1,
};

/* The processes of a collector. */
enum {
    MEMBER_SAMPLER,
    MEMBER_WORKER,
    MEMBER_FETCHER,
    MEMBER_COUNT
};

struct monitor {
    const struct policy *policy;
    enum caller_role caller;
    bool is_fork;
    int socket;
    pid_t latest_fork;
    int uploader; /* a pidfd of the latest, or -1 */
    size_t children;

    /* For a sampler. */
    struct monitor_job job;
    pid_t members[MEMBER_COUNT];
    int member_dirs[MEMBER_COUNT]; /* in /proc; they stay with the processes */
};

/* A call that has passed the table's checks, and its reply. */
struct exchange {
    struct monitor *monitor;
    const struct monitor_call *call;
    size_t text_bytes;
    const struct packet_fds *given;
    const struct identity *owner; /* of a restricted job, else NULL */
    int process;                  /* its directory in /proc, if the call names one */
    struct monitor_reply *reply;
    struct packet_fds *result;
};

/* A failure leaves its errno behind. */
typedef struct error *call_answerer(struct exchange *exchange);

/* Adds `fd` to the reply. If it is -1, fails with errno, saying that `what` did not open. */
struct error *exchange_give(struct exchange *exchange, int fd, const char *what);

/* For what no honest caller asks. */
struct error *exchange_refuse(void);

/* Checks the process against the deny list and the job's owner. */
struct error *exchange_check_process(const struct exchange *exchange);

/* Fills `words` from the call's text, and ends them with NULL. */
void exchange_words(const struct exchange *exchange, char **words, size_t room);

/* Forks, unless there are many children already. Reaps those that have ended. */
pid_t monitor_fork(struct monitor *monitor);
