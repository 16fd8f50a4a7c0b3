/* How to get credentials: a first source, and then roles to assume in turn. It is plain bytes, so
 * that it can be compared and sent to the uploader. */
#pragma once

#include "s3/credentials.h"
#include "s3/profiles.h"
#include "s3/settings.h"

#include <limits.h>

enum {
    S3_MAX_ROLES = 4,
    S3_MAX_TOKEN_BYTES = 20000, /* of a web identity: STS's own limit */
};

struct s3_role {
    char arn[2048], session_name[65], external_id[1225];
    char seconds[8]; /* "" for the role's default */
};

struct s3_provider {
    enum s3_source {
        S3_SOURCE_KEYS,
        S3_SOURCE_INSTANCE,
        S3_SOURCE_CONTAINER,
        S3_SOURCE_WEB_IDENTITY, /* which assumes the first role */
    } source;
    struct s3_credentials keys;
    char endpoint[S3_MAX_URL_BYTES]; /* of the instance's or the container's service */
    /* A token file that a profile names is read without privilege, by the uploader. */
    char token_file[PATH_MAX];
    char sts_endpoint[S3_MAX_URL_BYTES];
    struct s3_role roles[S3_MAX_ROLES];
    unsigned role_count;
    char description[PATH_MAX]; /* in words that can follow "correct" */
};

/* What the AWS_* variables say about credentials. Strings are NULL if not given. */
struct s3_variables {
    const char *key_id, *secret, *token;
    const char *profile;
    const char *role_arn, *role_session_name, *web_identity_token_file;
    const char *container_endpoint;
};

/* Whether the choice depends on the files of profiles. */
bool s3_provider_needs_profiles(const struct s3_settings *settings,
                                const struct s3_variables *variables);

/* ERROR_NOT_FOUND if nothing gives credentials. */
struct error *s3_provider_choose(const struct s3_settings *settings,
                                 const struct s3_variables *variables,
                                 const struct s3_profiles *profiles, struct s3_provider *out);

/* Whether the uploader has to fetch the credentials. */
static inline bool s3_provider_is_remote(const struct s3_provider *provider)
{
    return provider->source != S3_SOURCE_KEYS || provider->role_count;
}
