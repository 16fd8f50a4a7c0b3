/* The credentials for the S3 store, from the one place that the settings choose. */
#pragma once

#include "monitor/protocol.h"
#include "s3/upload_attempt.h"

struct credential_source;

/* Reads the AWS_* variables. The settings are borrowed. The usual files are in the home of
 * `agent_user`, or if that is NULL, of whoever started the agent. */
struct credential_source *credential_source_new(const struct s3_settings *settings,
                                                const char *agent_user);
void credential_source_free(struct credential_source *source);

/* The file that the monitor is to read as CONFIGURED_*, or NULL. */
const char *credential_source_path(const struct credential_source *source, unsigned which);

/* Erases the variables that hold secrets, so that no child inherits them. */
void credential_source_clear_environment(void);

/* Brings them up to date with their files, if they have any. A failure is UPLOAD_REFUSED, unless a
 * file system does not answer. */
struct error *credential_source_refresh(struct credential_source *source);

/* Whether they are a role's, as of the latest refresh. */
bool credential_source_is_remote(const struct credential_source *source);

/* Refreshes them, and sets what an attempt needs of them; that lasts until the next call. If
 * `renews`, a role is assumed again although its session would still do. */
struct error *credential_source_prepare(struct credential_source *source, bool renews,
                                        struct upload_attempt *upload_attempt);

/* Takes what the prepared attempt has fetched, unless the files have named another role since. */
void credential_source_accept(struct credential_source *source,
                              const struct s3_credentials *fetched);

/* By the wall clock; 0 if unknown. */
uint64_t credential_source_expiry_ns(const struct credential_source *source);

/* `url` presigned as of now; or NULL, for lack of credentials. The caller frees it. */
char *credential_source_presign(struct credential_source *source, const char *url,
                                const char *region);
