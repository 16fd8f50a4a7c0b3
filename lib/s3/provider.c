#include "s3/provider.h"

#include "base/text.h"

#define DESCRIBE(provider, ...)                                                                    \
    snprintf((provider)->description, sizeof((provider)->description), __VA_ARGS__)
#define COPY(field, text, what) s3_copy_plain(field, sizeof(field), text, what)

struct choice {
    const struct s3_settings *settings;
    const struct s3_variables *variables;
    const struct s3_profiles *profiles;
    struct s3_provider *provider;
};

static struct error *too_many_roles(void)
{
    return error_new(ERROR_LIMIT,
                     "more than %d roles lead to each other, or source_profile goes in a circle",
                     S3_MAX_ROLES);
}

static struct error *add_role(struct s3_provider *provider, const char *arn,
                              const char *session_name, const char *external_id,
                              const char *seconds)
{
    if (provider->role_count == S3_MAX_ROLES)
        return too_many_roles();
    struct s3_role *role = &provider->roles[provider->role_count++];
    TRY(s3_check_role(arn));
    TRY(COPY(role->arn, arn, "role_arn"));
    TRY(COPY(role->session_name, session_name, "role_session_name"));
    TRY(COPY(role->external_id, external_id, "external_id"));
    return COPY(role->seconds, seconds, "duration_seconds");
}

static struct error *use_service(struct s3_provider *provider, enum s3_source source,
                                 const char *endpoint)
{
    provider->source = source;
    DESCRIBE(provider, "the %s's role", source == S3_SOURCE_INSTANCE ? "instance" : "container");
    if (source == S3_SOURCE_CONTAINER)
        TRY(s3_check_container_endpoint(endpoint));
    return COPY(provider->endpoint, endpoint, "endpoint");
}

static struct error *use_variable_keys(const struct choice *choice)
{
    const struct s3_variables *given = choice->variables;
    DESCRIBE(choice->provider, "the AWS_* variables of pmcd");
    struct error *err =
        s3_credentials_set(&choice->provider->keys, given->key_id, given->secret, given->token);
    return err ? error_prefix(err, "%s", choice->provider->description) : NULL;
}

static struct error *use_credential_source(const struct choice *choice, const char *name)
{
    const char *instance = choice->settings->metadata_endpoint;
    const char *container =
        choice->settings->container_endpoint ?: choice->variables->container_endpoint;
    if (text_equal(name, "Environment"))
        return use_variable_keys(choice);
    if (text_equal(name, "Ec2InstanceMetadata"))
        return instance ? use_service(choice->provider, S3_SOURCE_INSTANCE, instance)
                        : error_new(ERROR_USAGE, "Ec2InstanceMetadata needs metadata_endpoint "
                                                 "under [s3]: see docs/s3.md");
    if (text_equal(name, "EcsContainer"))
        return container
                   ? use_service(choice->provider, S3_SOURCE_CONTAINER, container)
                   : error_new(ERROR_USAGE, "EcsContainer needs container_endpoint under [s3]");
    return error_new(ERROR_USAGE, "credential_source must be Environment, Ec2InstanceMetadata or "
                                  "EcsContainer");
}

static struct error *use_profile_keys(const struct choice *choice, const struct s3_profile *profile)
{
    char *const *values = profile->values;
    if (!values[PROFILE_KEY_ID] && profile->unsupported)
        return error_new(ERROR_UNSUPPORTED,
                         "it uses %s, which is not supported: give it aws_access_key_id and "
                         "aws_secret_access_key, or a role",
                         profile->unsupported);
    if (!values[PROFILE_KEY_ID] && values[PROFILE_ROLE_ARN])
        return error_new(ERROR_USAGE, "role_arn needs source_profile, credential_source or "
                                      "web_identity_token_file");
    return s3_credentials_set(&choice->provider->keys, values[PROFILE_KEY_ID],
                              values[PROFILE_SECRET], values[PROFILE_TOKEN]);
}

/* As with AWS's tools, a profile that is another's source gives its keys if it has any. */
static bool assumes_role(const struct s3_profile *profile, bool is_source)
{
    char *const *values = profile->values;
    return values[PROFILE_ROLE_ARN] && !(is_source && values[PROFILE_KEY_ID]) &&
           (values[PROFILE_SOURCE_PROFILE] || values[PROFILE_CREDENTIAL_SOURCE] ||
            values[PROFILE_WEB_IDENTITY_TOKEN_FILE]);
}

static struct error *in_profile(struct error *err, const struct s3_profile *profile)
{
    return err ? error_prefix(err, "[%s] in %s", profile->name, profile->path) : NULL;
}

/* For a profile that assumes a role and has no source_profile. */
static struct error *use_role_source(const struct choice *choice, char *const *values)
{
    if (!values[PROFILE_WEB_IDENTITY_TOKEN_FILE])
        return use_credential_source(choice, values[PROFILE_CREDENTIAL_SOURCE]);
    choice->provider->source = S3_SOURCE_WEB_IDENTITY;
    if (*values[PROFILE_WEB_IDENTITY_TOKEN_FILE] != '/')
        return error_new(ERROR_USAGE, "web_identity_token_file must start with /");
    snprintf(choice->provider->token_file, sizeof(choice->provider->token_file), "%s",
             values[PROFILE_WEB_IDENTITY_TOKEN_FILE]);
    return NULL;
}

static struct error *add_profile_role(const struct choice *choice, char *const *values)
{
    if (values[PROFILE_MFA_SERIAL])
        return error_new(ERROR_UNSUPPORTED, "mfa_serial needs a person to type a code: use a role "
                                            "that asks for none");
    if (values[PROFILE_SOURCE_PROFILE] && values[PROFILE_CREDENTIAL_SOURCE])
        return error_new(ERROR_USAGE, "leave out source_profile or credential_source");
    return add_role(choice->provider, values[PROFILE_ROLE_ARN], values[PROFILE_ROLE_SESSION_NAME],
                    values[PROFILE_EXTERNAL_ID], values[PROFILE_DURATION_SECONDS]);
}

static struct error *use_profile(const struct choice *choice, const struct s3_profile *chosen)
{
    const struct s3_profile *chain[S3_MAX_ROLES], *at = chosen;
    size_t count = 0;
    while (at && assumes_role(at, count > 0)) {
        if (count == COUNT_OF(chain))
            return in_profile(too_many_roles(), chosen);
        const struct s3_profile *profile = chain[count++] = at;
        const char *source = profile->values[PROFILE_SOURCE_PROFILE];
        at = source ? s3_profiles_find(choice->profiles, source) : NULL;
        if (!source)
            TRY(in_profile(use_role_source(choice, profile->values), profile));
        else if (!at)
            return in_profile(error_new(ERROR_USAGE, "its source_profile has no credentials, or "
                                                     "is missing: add it"),
                              profile);
    }
    if (at)
        TRY(in_profile(use_profile_keys(choice, at), at));
    while (count--)
        TRY(in_profile(add_profile_role(choice, chain[count]->values), chain[count]));
    DESCRIBE(choice->provider, "[%s] in %s", chosen->name, chosen->path);
    return NULL;
}

static bool names_profiles(const struct s3_settings *settings)
{
    return settings->credentials_file || settings->config_file || settings->profile;
}

bool s3_provider_needs_profiles(const struct s3_settings *settings,
                                const struct s3_variables *variables)
{
    return names_profiles(settings) ||
           !(settings->metadata_endpoint || settings->container_endpoint ||
             settings->web_identity_token_file || variables->key_id || variables->secret);
}

/* The role of [s3], if any, is assumed with what this gives. */
static struct error *choose_source(const struct choice *choice)
{
    const struct s3_settings *settings = choice->settings;
    const struct s3_variables *variables = choice->variables;
    struct s3_provider *provider = choice->provider;
    if (!s3_provider_needs_profiles(settings, variables)) {
        if (settings->metadata_endpoint)
            return use_service(provider, S3_SOURCE_INSTANCE, settings->metadata_endpoint);
        if (settings->container_endpoint)
            return use_service(provider, S3_SOURCE_CONTAINER, settings->container_endpoint);
        if (!settings->web_identity_token_file)
            return use_variable_keys(choice);
        provider->source = S3_SOURCE_WEB_IDENTITY;
        return NULL;
    }

    const char *name = settings->profile ?: variables->profile ?: "default";
    const struct s3_profile *profile = s3_profiles_find(choice->profiles, name);
    if (profile)
        return use_profile(choice, profile);
    bool may_go_on = !names_profiles(settings) && !variables->profile;
    if (may_go_on && variables->web_identity_token_file && variables->role_arn) {
        provider->source = S3_SOURCE_WEB_IDENTITY;
        DESCRIBE(provider, "the role %.2000s", variables->role_arn);
        return add_role(provider, variables->role_arn, variables->role_session_name, NULL, NULL);
    }
    if (may_go_on && variables->container_endpoint)
        return use_service(provider, S3_SOURCE_CONTAINER, variables->container_endpoint);
    return error_new(ERROR_NOT_FOUND, "has no profile [%s]", name);
}

struct error *s3_provider_choose(const struct s3_settings *settings,
                                 const struct s3_variables *variables,
                                 const struct s3_profiles *profiles, struct s3_provider *out)
{
    memset(out, 0, sizeof(*out));
    TRY(choose_source(&(struct choice){ settings, variables, profiles, out }));
    if (settings->role_arn) {
        TRY(add_role(out, settings->role_arn, settings->role_session_name, settings->external_id,
                     NULL));
        DESCRIBE(out, "the role %.2000s", settings->role_arn);
    }
    if (!out->role_count)
        return NULL;
    AUTO(free) char *sts = s3_sts_url(settings);
    if (!sts)
        return error_new(ERROR_USAGE, "the endpoint is not AWS's, so a role needs sts_endpoint "
                                      "under [s3]: with MinIO or Ceph, give the same endpoint");
    return COPY(out->sts_endpoint, sts, "sts_endpoint");
}
