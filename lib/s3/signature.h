/* AWS Signature Version 4, as S3 wants it. libcurl cannot presign, and how it signs a path or the
 * body of an upload differs between its releases. URLs here have no query, and are encoded. */
#pragma once

#include "base/buffer.h"
#include "s3/credentials.h"

#include <time.h>

struct s3_signer {
    const struct s3_credentials *credentials;
    const char *region;
    time_t time;
    const char *service; /* NULL for S3 */
};

struct s3_header {
    const char *name, *value; /* the name in lower case */
};

/* Appends a line for each of `headers` and for those that signing adds, Authorization last. */
void s3_sign(struct buffer *lines, const struct s3_signer *signer, const char *method,
             const char *url, const struct s3_header *headers, size_t header_count,
             const void *body, size_t body_size);

/* A URL with which anyone can get the object for that long. The caller frees it. */
char *s3_presign(const struct s3_signer *signer, const char *url, unsigned seconds);
