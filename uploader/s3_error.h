/* What an error of S3 means, and what to do about it. */
#pragma once

#include "s3/upload_attempt.h"

struct refusal {
    long status;
    const char *body;          /* S3's XML, or anything */
    const char *bucket_region; /* the header that gives it, or NULL */
};

/* UPLOAD_DELAYED or UPLOAD_REFUSED. It quotes no credentials, although the body may. */
__attribute__((returns_nonnull)) struct error *refusal_explain(struct refusal refusal,
                                                               const struct errand *errand);
