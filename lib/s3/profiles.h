/* The profiles of ~/.aws/config and ~/.aws/credentials. No error quotes a value. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

enum s3_profile_key {
    PROFILE_KEY_ID,
    PROFILE_SECRET,
    PROFILE_TOKEN,
    PROFILE_ROLE_ARN,
    PROFILE_SOURCE_PROFILE,
    PROFILE_CREDENTIAL_SOURCE,
    PROFILE_WEB_IDENTITY_TOKEN_FILE,
    PROFILE_ROLE_SESSION_NAME,
    PROFILE_EXTERNAL_ID,
    PROFILE_DURATION_SECONDS,
    PROFILE_MFA_SERIAL,
    PROFILE_KEY_COUNT
};

struct s3_profile {
    char *name;
    const char *path;                /* of the last file that gave it a value */
    char *values[PROFILE_KEY_COUNT]; /* NULL if not given */
    const char *unsupported;         /* a way to get credentials that takes AWS's own tools */
};

/* All zeros is none. */
struct s3_profiles {
    ARRAY(struct s3_profile) all;
};

/* Adds the file's values, in place of earlier ones. `path` is borrowed. */
struct error *s3_profiles_add(struct s3_profiles *profiles, int fd, const char *path);

/* NULL unless the profile says something about credentials. */
const struct s3_profile *s3_profiles_find(const struct s3_profiles *profiles, const char *name);

void s3_profiles_release(struct s3_profiles *profiles);
DEFINE_AUTO_VALUE(s3_profiles_release, struct s3_profiles)
