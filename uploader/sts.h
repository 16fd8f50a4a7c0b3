/* AWS's Security Token Service, which MinIO and Ceph offer too. */
#pragma once

#include "http.h"
#include "s3/provider.h"

struct sts {
    struct http *http;
    const char *url, *region;
};

/* Proves who asks with `web_identity`, or if that is NULL with `credentials`. On success, replaces
 * them with the role's. */
struct error *sts_assume_role(const struct sts *sts, const struct s3_role *role,
                              const char *web_identity, struct s3_credentials *credentials);
