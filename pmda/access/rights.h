/* What a caller may do. docs/access.md gives the rules. */
#pragma once

#include "config/config.h"
#include "os/identity.h"

/* What the kernel told pmcd about a connection. A caller over TCP has none of it. */
struct credentials {
    bool has_uid, has_gid;
    struct identity identity;
    pid_t pid; /* 0 if unknown */
};

struct rights {
    bool administrator; /* root, or the user that the agent runs as */
    bool profile_any, read_any;
    bool is_pmlogger; /* what it reads outlives the connection */
    bool is_unsure;   /* of that, as its process did not answer */
    /* The owners whose jobs are this caller's own. */
    char user[sizeof(OWNER_UID_PREFIX "4294967295")]; /* "" if anonymous */
    const char *token;                                /* or NULL */
    bool everyone;
};

struct rights rights_of(const struct credentials *credentials, const struct config *config);

/* Asks again, for rights that are unsure. */
void rights_review(struct rights *rights, const struct credentials *credentials,
                   const struct config *config);

/* Adds the grants of a token. */
struct error *rights_present_token(struct rights *rights, const struct config *config,
                                   const char *secret);

/* Who owns the jobs that this caller starts; NULL if it may start none. */
const char *rights_owner(const struct rights *rights);

/* Whether it may ask for jobs at all. */
bool rights_may_read(const struct rights *rights);

/* `owner` may be NULL, for nobody's job. */
bool rights_may_stop(const struct rights *rights, const char *owner);
bool rights_may_see(const struct rights *rights, const char *owner);
