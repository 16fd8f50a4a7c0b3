/* To whom a line of the configuration's [access] section gives its right. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "base/names.h"

#include <stdbool.h>
#include <sys/types.h>

enum {
    TOKEN_MIN_BYTES = 16,
    TOKEN_MAX_BYTES = 512,
};

enum grant_type {
    GRANT_USER,
    GRANT_GROUP,
    GRANT_TOKEN,
    GRANT_EVERYONE,
};

struct grant {
    enum grant_type type;
    id_t id;            /* of a user or group */
    const char *secret; /* of a token */
    const char *text;   /* as written; for a token, this is also the owner of its jobs */
};

typedef ARRAY(struct grant) grant_list;

/* Adds a list such as "user:ana, group:perf, token:FILE, everyone". Looks the names up and reads
 * the token files now. Strings are kept in `strings`. */
struct error *grants_parse(grant_list *grants, const char *text, uid_t pcp_uid,
                           struct names *strings);

/* Takes a group's name or number. */
struct error *grant_find_group(const char *name, id_t *id);

/* The grant that `secret` opens, or NULL. Its time does not tell how much of a guess was right. */
const struct grant *grants_find_token(const grant_list *grants, const char *secret);
