/* What an error of S3 means, and what to do about it. */
#pragma once

#include "s3/upload_attempt.h"

struct s3_error {
    long status;
    const char *body;          /* S3's XML, or anything */
    const char *bucket_region; /* the header that gives it, or NULL */
};

/* The start of an element's text, which the caller frees. It is "" if there is none, or if it gives
 * away the credentials or `other_secret`. */
char *s3_error_element(const char *xml, const char *tag, const struct s3_credentials *credentials,
                       const char *other_secret);

/* UPLOAD_DELAYED or UPLOAD_REFUSED. It quotes no credentials, although the body may. */
__attribute__((returns_nonnull)) struct error *
s3_error_explain(struct s3_error s3_error, const struct upload_attempt *upload_attempt);
