/* Credentials that expire, as a service hands them out. */
#pragma once

#include "s3/credentials.h"

struct session {
    const char *key_id, *secret, *token;
    const char *expiration; /* RFC 3339 */
};

/* UPLOAD_DELAYED or UPLOAD_REFUSED. `out` is replaced only on success. */
struct error *session_accept(struct session session, struct s3_credentials *out);
