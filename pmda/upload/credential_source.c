#include "upload/credential_source.h"

#include "base/clock.h"
#include "base/memory.h"
#include "s3/signature.h"
#include "s3/upload_attempt.h"
#include "upload/configured_file.h"

#include <pwd.h>

#define KEY_ID "AWS_ACCESS_KEY_ID"
#define SECRET "AWS_SECRET_ACCESS_KEY"
#define TOKEN "AWS_SESSION_TOKEN"
#define OLDER_TOKEN "AWS_SECURITY_TOKEN"

/* One fetch of job.url signs for every job. */
#define REREAD_NS NS_PER_SECOND

struct credential_source {
    const struct s3_settings *settings;
    struct s3_credentials credentials;
    char *source;
    char *path, *profile; /* if they are from a file */
    uint64_t read_ns;
    struct error *fault; /* of the variables */
};

/* $HOME is whatever pmcd was started with, and may be another user's. */
static char *usual_path(const char *agent_user)
{
    const struct passwd *user = agent_user ? getpwnam(agent_user) : getpwuid(geteuid());
    return xasprintf("%s/.aws/credentials", user ? user->pw_dir : "");
}

struct credential_source *credential_source_new(const struct s3_settings *settings,
                                                const char *agent_user)
{
    struct credential_source *credential_source = xcalloc(1, sizeof(*credential_source));
    credential_source->settings = settings;
    bool file_is_chosen = settings->credentials_file || settings->profile;
    if (settings->metadata_endpoint) {
        credential_source->source = xstrdup("the instance's role");
    } else if (!file_is_chosen && (s3_variable(KEY_ID) || s3_variable(SECRET))) {
        credential_source->source = xstrdup("the AWS_* variables of pmcd");
        credential_source->fault =
            s3_credentials_set(&credential_source->credentials, getenv(KEY_ID), getenv(SECRET),
                               s3_variable(TOKEN) ?: getenv(OLDER_TOKEN));
    } else {
        const char *path = settings->credentials_file ?: s3_variable("AWS_SHARED_CREDENTIALS_FILE");
        credential_source->path = path ? xstrdup(path) : usual_path(agent_user);
        credential_source->profile = xstrdup(settings->profile ?: s3_variable("AWS_PROFILE") ?: "default");
        credential_source->source =
            xasprintf("[%s] in %s", credential_source->profile, credential_source->path);
    }
    return credential_source;
}

void credential_source_free(struct credential_source *credential_source)
{
    free(credential_source->source);
    free(credential_source->path);
    free(credential_source->profile);
    error_free(credential_source->fault);
    free(credential_source);
}

const char *credential_source_path(const struct credential_source *credential_source)
{
    return credential_source->path;
}

void credential_source_clear_environment(void)
{
    static const char *const names[] = { KEY_ID, SECRET, TOKEN, OLDER_TOKEN };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char *value = getenv(names[i]);
        /* /proc/PID/environ, which PCP's proc agent publishes, shows the original bytes. */
        if (value)
            explicit_bzero(value, strlen(value));
        unsetenv(names[i]);
    }
}

struct error *credential_source_refresh(struct credential_source *credential_source)
{
    if (credential_source->fault)
        return error_new(UPLOAD_REFUSED, "%s: %s", credential_source->source,
                         credential_source->fault->message);
    if (!credential_source->path)
        return NULL;
    credential_source->read_ns = clock_monotonic_ns();
    AUTO(close) int fd = -1;
    AUTO(error_free)
    struct error *err = configured_file_read(CONFIGURED_CREDENTIALS, credential_source->path, &fd);
    /* Those from before are the best there are. */
    if (err && err->kind == ERROR_BUSY)
        return s3_credentials_usable(&credential_source->credentials) ? NULL : take(&err);
    credential_source->credentials = (struct s3_credentials){ 0 };
    if (!err)
        err = s3_credentials_read_open(fd, credential_source->path, credential_source->profile,
                                       &credential_source->credentials);
    if (!err)
        return NULL;
    return error_new(
        UPLOAD_REFUSED, "no credentials: %s%s", err->message,
        err->kind == ERROR_NOT_FOUND
            ? "; make that file, or set credentials_file or metadata_endpoint under [s3]"
            : "");
}

struct s3_credentials *credential_source_credentials(struct credential_source *credential_source)
{
    return &credential_source->credentials;
}

const char *credential_source_source(const struct credential_source *credential_source)
{
    return credential_source->source;
}

char *credential_source_presign(struct credential_source *credential_source, const char *url,
                                const char *region)
{
    if (!credential_source->read_ns ||
        clock_monotonic_ns() - credential_source->read_ns >= REREAD_NS)
        error_free(credential_source_refresh(credential_source));
    if (!s3_credentials_usable(&credential_source->credentials))
        return NULL;
    const struct s3_signer signer = { &credential_source->credentials, region, time(NULL) };
    return s3_presign(&signer, url, credential_source->settings->presign_ns / NS_PER_SECOND);
}
