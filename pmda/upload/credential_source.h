/* The credentials for the S3 store, from the one place that the settings choose. */
#pragma once

#include "s3/credentials.h"
#include "s3/settings.h"

struct credential_source;

/* Reads the AWS_* variables. The settings are borrowed. The usual file is in the home of
 * `agent_user`, or if that is NULL, of whoever started the agent. */
struct credential_source *credential_source_new(const struct s3_settings *settings,
                                                const char *agent_user);
void credential_source_free(struct credential_source *credential_source);

/* NULL unless they are from a file. */
const char *credential_source_path(const struct credential_source *credential_source);

/* Erases the variables that hold secrets, so that no child inherits them. */
void credential_source_clear_environment(void);

/* Brings them up to date with their file, if they have one. A failure is UPLOAD_REFUSED. */
struct error *credential_source_refresh(struct credential_source *credential_source);

/* All zeros if there are none. Those of a role are the uploader's to get, and to put here. */
struct s3_credentials *credential_source_credentials(struct credential_source *credential_source);

/* Where they are from, in words that can follow "correct". */
const char *credential_source_source(const struct credential_source *credential_source);

/* `url` presigned as of now; or NULL, for lack of credentials. The caller frees it. */
char *credential_source_presign(struct credential_source *credential_source, const char *url,
                                const char *region);
