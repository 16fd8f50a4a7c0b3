/* AWS credentials. No error quotes any part of them. */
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

/* Copies a value that goes into a header, without the blanks around it. NULL is "". */
struct error *s3_copy_plain(char *out, size_t size, const char *text, const char *what);

/* Whether there are any, and they are not known to have expired. */
bool s3_credentials_usable(const struct s3_credentials *credentials);
