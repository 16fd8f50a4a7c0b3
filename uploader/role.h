/* A role's credentials: from the instance's or the container's service, or from STS. */
#pragma once

#include "http.h"
#include "s3/upload_attempt.h"

/* From the attempt's provider. `out` is replaced only on success. */
struct error *role_fetch(struct http *http, const struct upload_attempt *upload_attempt,
                         struct s3_credentials *out);
