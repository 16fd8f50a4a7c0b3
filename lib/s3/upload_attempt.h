/* How the agent runs flamegraph-uploader: once for each attempt, and one at a time.
 *
 * Standard input is a file in memory with the attempt, so that no secret is in the arguments or the
 * environment. Standard output is another, in which the uploader leaves its report before it exits
 * with 0. UPLOADER_AUTHORITIES_FD has a copy of `ca_file`. */
#pragma once

#include "base/buffer.h"
#include "s3/provider.h"

#define UPLOADER_PROGRAM "flamegraph-uploader"
#define UPLOADER_AUTHORITIES_FD 3

/* Strings are borrowed; NULL is read back as "". */
struct upload_attempt {
    const char *job; /* without a job, it only renews the role's credentials */
    const char *url; /* of the job's objects, less their suffixes */
    const char *region, *ca_file;
    const char *proxy, *no_proxy, *proxy_login;
    const char *source; /* of the credentials, in words */
    const char *token;  /* the web identity, or what the container's service asks for */
    uint64_t timeout_ns;
    const struct s3_provider *provider; /* to fetch credentials from; NULL to use the next */
    struct s3_credentials credentials;  /* the latest, if any */
};

/* The kinds of failure that a report tells apart. */
#define UPLOAD_DELAYED ERROR_BUSY        /* may pass by itself */
#define UPLOAD_REFUSED ERROR_DENIED      /* lasts until somebody mends it */
#define UPLOAD_POINTLESS ERROR_NOT_FOUND /* the job's files are gone */

struct error *upload_attempt_write(const struct upload_attempt *upload_attempt, int fd);

/* The strings and the provider lie in `bytes`. */
struct error *upload_attempt_read(int fd, struct buffer *bytes,
                                  struct upload_attempt *upload_attempt);

/* `failure` is NULL if all went well. */
struct error *upload_attempt_report(int fd, const struct error *failure,
                                    const struct s3_credentials *role);

/* Returns the failure. Sets `role` if the report has credentials. */
struct error *upload_attempt_read_report(int fd, struct s3_credentials *role);
