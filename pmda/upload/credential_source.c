#include "upload/credential_source.h"

#include "base/clock.h"
#include "base/names.h"
#include "s3/signature.h"
#include "upload/configured_file.h"

#include <pwd.h>

#define KEY_ID "AWS_ACCESS_KEY_ID"
#define SECRET "AWS_SECRET_ACCESS_KEY"
#define TOKEN "AWS_SESSION_TOKEN"
#define OLDER_TOKEN "AWS_SECURITY_TOKEN"
#define CONTAINER_TOKEN "AWS_CONTAINER_AUTHORIZATION_TOKEN"

/* Asked only if ECS itself has given pmcd a path there. */
#define ECS_SERVICE "http://169.254.170.2"

/* One fetch of job.url signs for every job. */
#define REREAD_NS NS_PER_SECOND
/* A role is not assumed again for each upload, while its session has this long. */
#define AMPLE_NS (10 * NS_PER_MINUTE)

struct credential_source {
    const struct s3_settings *settings;
    struct names *strings;
    struct s3_variables variables;
    const char *container_token;
    const char *paths[CONFIGURED_COUNT];

    struct s3_provider provider;
    bool has_changed; /* since the latest attempt was prepared */
    struct s3_credentials credentials;
    uint64_t read_ns;
    char token[S3_MAX_TOKEN_BYTES + 1];
};

static const char *keep(struct credential_source *source, const char *start, const char *rest)
{
    if (!rest)
        return NULL;
    AUTO(free) char *text = xasprintf("%s%s", start, rest);
    return names_text(source->strings, names_intern_text(source->strings, text));
}

static const char *variable(struct credential_source *source, const char *name)
{
    return keep(source, "", s3_variable(name));
}

static void read_variables(struct credential_source *source)
{
    const char *ecs_path = s3_variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    source->container_token = variable(source, CONTAINER_TOKEN);
    source->variables = (struct s3_variables){
        .key_id = variable(source, KEY_ID),
        .secret = variable(source, SECRET),
        .token = variable(source, TOKEN) ?: variable(source, OLDER_TOKEN),
        .profile = variable(source, "AWS_PROFILE"),
        .role_arn = variable(source, "AWS_ROLE_ARN"),
        .role_session_name = variable(source, "AWS_ROLE_SESSION_NAME"),
        .web_identity_token_file = variable(source, "AWS_WEB_IDENTITY_TOKEN_FILE"),
        .container_endpoint = keep(source, ECS_SERVICE, ecs_path)
                                  ?: variable(source, "AWS_CONTAINER_CREDENTIALS_FULL_URI"),
    };
}

static void choose_profile_files(struct credential_source *source, const char *agent_user)
{
    const struct s3_settings *settings = source->settings;
    /* $HOME is whatever pmcd was started with, and may be another user's. */
    const struct passwd *user = agent_user ? getpwnam(agent_user) : getpwuid(geteuid());
    const char *home = user ? user->pw_dir : "";
    const char *credentials =
        variable(source, "AWS_SHARED_CREDENTIALS_FILE") ?: keep(source, home, "/.aws/credentials");
    const char *config = variable(source, "AWS_CONFIG_FILE") ?: keep(source, home, "/.aws/config");
    source->paths[CONFIGURED_CREDENTIALS] = settings->credentials_file ?: credentials;
    /* Whoever names a file of keys does not mean them for the roles of another. */
    source->paths[CONFIGURED_PROFILES] = settings->config_file
                                             ?: settings->credentials_file ? NULL
                                                                           : config;
}

struct credential_source *credential_source_new(const struct s3_settings *settings,
                                                const char *agent_user)
{
    struct credential_source *source = xcalloc(1, sizeof(*source));
    source->settings = settings;
    source->strings = names_new();
    read_variables(source);
    if (s3_provider_needs_profiles(settings, &source->variables))
        choose_profile_files(source, agent_user);
    source->paths[CONFIGURED_WEB_IDENTITY] =
        settings->web_identity_token_file ?: source->variables.web_identity_token_file;
    source->paths[CONFIGURED_CONTAINER_TOKEN] =
        settings->container_token_file ?: variable(source, CONTAINER_TOKEN "_FILE");
    return source;
}

void credential_source_free(struct credential_source *source)
{
    names_free(source->strings);
    free(source);
}

const char *credential_source_path(const struct credential_source *source, unsigned which)
{
    return source->paths[which];
}

void credential_source_clear_environment(void)
{
    static const char *const names[] = { KEY_ID, SECRET, TOKEN, OLDER_TOKEN, CONTAINER_TOKEN,
                                         /* Whoever knows the path gets the credentials. */
                                         "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
                                         "AWS_CONTAINER_CREDENTIALS_FULL_URI" };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char *value = getenv(names[i]);
        /* /proc/PID/environ, which PCP's proc agent publishes, shows the original bytes. */
        if (value)
            explicit_bzero(value, strlen(value));
        unsetenv(names[i]);
    }
}

/* A file that cannot be opened matters only if nothing else gives credentials, so that failure is
 * left in `unopened`. */
static struct error *add_profiles(const struct credential_source *source, unsigned which,
                                  struct s3_profiles *profiles, struct error **unopened)
{
    const char *path = source->paths[which];
    AUTO(close) int fd = -1;
    struct error *err = path ? configured_file_read(which, path, &fd) : NULL;
    if (!err)
        return path ? s3_profiles_add(profiles, fd, path) : NULL;
    if ((err->kind != ERROR_NOT_FOUND && err->kind != ERROR_DENIED) ||
        path == source->settings->config_file)
        return err;
    error_free(*unopened);
    *unopened = err;
    return NULL;
}

static struct error *choose(const struct credential_source *source, struct s3_provider *out)
{
    AUTO(s3_profiles_release) struct s3_profiles profiles = { 0 };
    AUTO(error_free) struct error *no_config = NULL, *no_credentials = NULL;
    TRY(add_profiles(source, CONFIGURED_PROFILES, &profiles, &no_config));
    TRY(add_profiles(source, CONFIGURED_CREDENTIALS, &profiles, &no_credentials));
    AUTO(error_free)
    struct error *err = s3_provider_choose(source->settings, &source->variables, &profiles, out);
    if (!err || err->kind != ERROR_NOT_FOUND)
        return take(&err);
    bool has_config = source->paths[CONFIGURED_PROFILES] && !no_config;
    if (no_credentials && !has_config)
        return error_new(ERROR_USAGE,
                         "%s; make that file, or choose another source under [s3]: see docs/s3.md",
                         no_credentials->message);
    return error_new(ERROR_USAGE, "%s %s with credentials: add it, or set profile under [s3]",
                     source->paths[no_credentials ? CONFIGURED_PROFILES : CONFIGURED_CREDENTIALS],
                     err->message);
}

struct error *credential_source_refresh(struct credential_source *source)
{
    source->read_ns = clock_monotonic_ns();
    AUTO(free) struct s3_provider *provider = xcalloc(1, sizeof(*provider));
    AUTO(error_free) struct error *err = choose(source, provider);
    /* Those from before are the best there are. */
    if (err && err->kind == ERROR_BUSY)
        return *source->provider.description ? NULL : take(&err);
    if (err)
        memset(provider, 0, sizeof(*provider));
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): a false change costs one request */
    if (memcmp(provider, &source->provider, sizeof(*provider)) != 0) {
        memcpy(&source->provider, provider, sizeof(*provider));
        source->has_changed = true;
        source->credentials =
            s3_provider_is_remote(provider) ? (struct s3_credentials){ 0 } : provider->keys;
    }
    return err ? error_new(UPLOAD_REFUSED, "no credentials: %s", err->message) : NULL;
}

bool credential_source_is_remote(const struct credential_source *source)
{
    return s3_provider_is_remote(&source->provider);
}

/* Kubernetes replaces a token file before it expires, so it is read for each use. */
static struct error *read_token(struct credential_source *source)
{
    const struct s3_provider *provider = &source->provider;
    bool is_container = provider->source == S3_SOURCE_CONTAINER;
    unsigned which = is_container ? CONFIGURED_CONTAINER_TOKEN : CONFIGURED_WEB_IDENTITY;
    *source->token = '\0';
    if (!is_container && (provider->source != S3_SOURCE_WEB_IDENTITY || *provider->token_file))
        return NULL;
    if (source->paths[which])
        return configured_file_line(which, source->paths[which], source->token,
                                    sizeof(source->token));
    return s3_copy_plain(source->token, sizeof(source->token), source->container_token,
                         CONTAINER_TOKEN);
}

struct error *credential_source_prepare(struct credential_source *source, bool renews,
                                        struct upload_attempt *upload_attempt)
{
    TRY(credential_source_refresh(source));
    source->has_changed = false;
    upload_attempt->source = source->provider.description;
    upload_attempt->credentials = source->credentials;
    bool would_do =
        source->provider.role_count && source->credentials.expires_ns > clock_wall_ns() + AMPLE_NS;
    if (!credential_source_is_remote(source) || (would_do && !renews))
        return NULL;
    struct error *err = read_token(source);
    if (err) {
        err->kind = err->kind == ERROR_BUSY ? UPLOAD_DELAYED : UPLOAD_REFUSED;
        return error_prefix(err, "no credentials: check the token file");
    }
    upload_attempt->provider = &source->provider;
    upload_attempt->token = source->token;
    return NULL;
}

void credential_source_accept(struct credential_source *source,
                              const struct s3_credentials *fetched)
{
    if (*fetched->key_id && !source->has_changed && credential_source_is_remote(source))
        source->credentials = *fetched;
}

uint64_t credential_source_expiry_ns(const struct credential_source *source)
{
    return source->credentials.expires_ns;
}

char *credential_source_presign(struct credential_source *source, const char *url,
                                const char *region)
{
    if (!source->read_ns || clock_monotonic_ns() - source->read_ns >= REREAD_NS)
        error_free(credential_source_refresh(source));
    if (!s3_credentials_usable(&source->credentials))
        return NULL;
    const struct s3_signer signer = { &source->credentials, region, .time = time(NULL) };
    return s3_presign(&signer, url, source->settings->presign_ns / NS_PER_SECOND);
}
