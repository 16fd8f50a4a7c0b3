/* AWS credentials, and the shared file that holds them. No error quotes any part of them. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

/* All zeros is none. */
struct s3_credentials {
    char key_id[256], secret[256];
    char token[8192];    /* of a session, or "" */
    uint64_t expires_ns; /* by the wall clock; 0 if unknown */
};

/* Checks and copies them. Any may be NULL. `out` is replaced only on success. */
struct error *s3_credentials_set(struct s3_credentials *out, const char *key_id, const char *secret,
                                 const char *token);

struct error *s3_credentials_read(const char *path, const char *profile,
                                  struct s3_credentials *out);

/* Likewise for a file that is open, or -1 with errno set. */
struct error *s3_credentials_read_open(int fd, const char *path, const char *profile,
                                       struct s3_credentials *out);

/* Whether there are any, and they are not known to have expired. */
bool s3_credentials_usable(const struct s3_credentials *credentials);
