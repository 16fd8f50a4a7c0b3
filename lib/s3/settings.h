/* The [s3] section of flamegraph.conf, and where it says that objects are. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    S3_MAX_URL_BYTES = 2048
};

/* Strings are borrowed, and NULL if not given. */
struct s3_settings {
    const char *bucket, *region, *endpoint, *addressing, *ca_file;
    const char *key; /* a template: see key.h */
    const char *credentials_file, *config_file, *profile;
    const char *role_arn, *role_session_name, *external_id, *sts_endpoint;
    const char *web_identity_token_file, *container_endpoint, *container_token_file;
    const char *proxy, *no_proxy, *proxy_login_file;
    const char *metadata_endpoint; /* giving one opts in to the instance's role */
    uint64_t presign_ns;           /* 0 for plain URLs */
    uint64_t timeout_ns, wait_ns, max_backoff_ns, max_spool_bytes;
};

/* Each checks one value. An endpoint is never quoted, as it might hold a password. */
struct error *s3_check_bucket(const char *bucket);
struct error *s3_check_region(const char *region);
struct error *s3_check_endpoint(const char *url);
struct error *s3_check_addressing(const char *addressing);
struct error *s3_check_role(const char *arn);
struct error *s3_check_proxy(const char *url);
struct error *s3_check_container_endpoint(const char *url);

/* Checks that they go together. `base_url` is that of the store, or NULL. */
struct error *s3_settings_check(const struct s3_settings *settings, const char *base_url);

/* Fills in what is not given from the AWS_* variables, and then from the defaults. */
struct error *s3_settings_complete(struct s3_settings *settings);

/* What precedes an encoded key in its URL; it ends with a slash. The caller frees it. */
char *s3_bucket_url(const struct s3_settings *settings);

/* Where to assume roles, which the caller frees. NULL if the bucket is not at AWS and nothing says
 * where: a token is sent neither to AWS nor to another server on a guess. */
char *s3_sts_url(const struct s3_settings *settings);

/* The value of a variable, or NULL if it is unset or empty. */
const char *s3_variable(const char *name);
