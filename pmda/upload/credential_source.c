#include "upload/credential_source.h"

#include "base/clock.h"
#include "base/memory.h"
#include "s3/upload_attempt.h"
#include "s3/signature.h"

#include <pwd.h>

#define KEY_ID "AWS_ACCESS_KEY_ID"
#define SECRET "AWS_SECRET_ACCESS_KEY"
#define TOKEN "AWS_SESSION_TOKEN"
#define OLDER_TOKEN "AWS_SECURITY_TOKEN"

/* One fetch of job.url signs for every job. */
#define REREAD_NS NS_PER_SECOND

struct keyring {
    const struct s3_settings *settings;
    struct s3_credentials credentials;
    char *source;
    char *path, *profile; /* if they are from a file */
    uint64_t read_ns;
    struct error *fault; /* of the variables */
};

/* $HOME is whatever pmcd was started with, and may be another user's. */
static char *usual_path(void)
{
    const struct passwd *user = getpwuid(geteuid());
    return xasprintf("%s/.aws/credentials", user ? user->pw_dir : "");
}

struct keyring *keyring_new(const struct s3_settings *settings)
{
    struct keyring *keyring = xcalloc(1, sizeof(*keyring));
    keyring->settings = settings;
    bool file_is_chosen = settings->credentials_file || settings->profile;
    if (settings->metadata_endpoint) {
        keyring->source = xstrdup("the instance's role");
    } else if (!file_is_chosen && (s3_variable(KEY_ID) || s3_variable(SECRET))) {
        keyring->source = xstrdup("the AWS_* variables of pmcd");
        keyring->fault = s3_credentials_set(&keyring->credentials, getenv(KEY_ID), getenv(SECRET),
                                            s3_variable(TOKEN) ?: getenv(OLDER_TOKEN));
    } else {
        const char *path = settings->credentials_file ?: s3_variable("AWS_SHARED_CREDENTIALS_FILE");
        keyring->path = path ? xstrdup(path) : usual_path();
        keyring->profile = xstrdup(settings->profile ?: s3_variable("AWS_PROFILE") ?: "default");
        keyring->source = xasprintf("[%s] in %s", keyring->profile, keyring->path);
    }
    return keyring;
}

void keyring_free(struct keyring *keyring)
{
    free(keyring->source);
    free(keyring->path);
    free(keyring->profile);
    error_free(keyring->fault);
    free(keyring);
}

void keyring_clear_environment(void)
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

struct error *keyring_refresh(struct keyring *keyring)
{
    if (keyring->fault)
        return error_new(UPLOAD_REFUSED, "%s: %s", keyring->source, keyring->fault->message);
    if (!keyring->path)
        return NULL;
    keyring->read_ns = clock_monotonic_ns();
    keyring->credentials = (struct s3_credentials){ 0 };
    AUTO(error_free)
    struct error *err = s3_credentials_read(keyring->path, keyring->profile, &keyring->credentials);
    if (!err)
        return NULL;
    return error_new(
        UPLOAD_REFUSED, "no credentials: %s%s", err->message,
        err->kind == ERROR_NOT_FOUND
            ? "; make that file, or set credentials_file or metadata_endpoint under [s3]"
            : "");
}

struct s3_credentials *keyring_credentials(struct keyring *keyring)
{
    return &keyring->credentials;
}

const char *keyring_source(const struct keyring *keyring)
{
    return keyring->source;
}

char *keyring_presign(struct keyring *keyring, const char *url, const char *region)
{
    if (!keyring->read_ns || clock_monotonic_ns() - keyring->read_ns >= REREAD_NS)
        error_free(keyring_refresh(keyring));
    if (!s3_credentials_usable(&keyring->credentials))
        return NULL;
    const struct s3_signer signer = { &keyring->credentials, region, time(NULL) };
    return s3_presign(&signer, url, keyring->settings->presign_ns / NS_PER_SECOND);
}
