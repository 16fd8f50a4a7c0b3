/* The credentials for the S3 store, from the one place that the settings choose. */
#pragma once

#include "s3/credentials.h"
#include "s3/settings.h"

struct keyring;

/* Reads the AWS_* variables. The settings are borrowed. */
struct keyring *keyring_new(const struct s3_settings *settings);
void keyring_free(struct keyring *keyring);

/* Erases the variables that hold secrets, so that no child inherits them. */
void keyring_clear_environment(void);

/* Brings them up to date with their file, if they have one. A failure is UPLOAD_REFUSED. */
struct error *keyring_refresh(struct keyring *keyring);

/* All zeros if there are none. Those of a role are the uploader's to get, and to put here. */
struct s3_credentials *keyring_credentials(struct keyring *keyring);

/* Where they are from, in words that can follow "correct". */
const char *keyring_source(const struct keyring *keyring);

/* `url` presigned as of now; or NULL, for lack of credentials. The caller frees it. */
char *keyring_presign(struct keyring *keyring, const char *url, const char *region);
