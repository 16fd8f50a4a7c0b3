#include "s3/profiles.h"

#include "base/text.h"
#include "lines/field.h"
#include "lines/ini_file.h"

#include <strings.h>
#include <sys/stat.h>

enum {
    MAX_FILE_BYTES = 1024 * 1024,
    MAX_LINE_BYTES = 16384,
    MAX_PROFILES = 5000,
};

static const struct {
    const char *name;
    enum s3_profile_key key;
} keys[] = {
    { "aws_access_key_id", PROFILE_KEY_ID },
    { "aws_secret_access_key", PROFILE_SECRET },
    { "aws_session_token", PROFILE_TOKEN },
    { "aws_security_token", PROFILE_TOKEN },
    { "role_arn", PROFILE_ROLE_ARN },
    { "source_profile", PROFILE_SOURCE_PROFILE },
    { "credential_source", PROFILE_CREDENTIAL_SOURCE },
    { "web_identity_token_file", PROFILE_WEB_IDENTITY_TOKEN_FILE },
    { "role_session_name", PROFILE_ROLE_SESSION_NAME },
    { "external_id", PROFILE_EXTERNAL_ID },
    { "duration_seconds", PROFILE_DURATION_SECONDS },
    { "mfa_serial", PROFILE_MFA_SERIAL },
};

static const char *const unsupported_keys[] = { "credential_process", "sso_session",
                                                "sso_start_url" };

struct reading {
    struct s3_profiles *profiles;
    const char *path;
};

/* "[profile NAME]" is how ~/.aws/config spells it, and lines before any section are the default. */
static struct field name_of(const char *section)
{
    struct field title = field_between(skip_blanks(section), section + strlen(section));
    if (field_starts_with(title, "profile "))
        title = field_after(title, strlen("profile "));
    if (title.length > 2 && *title.text == '"' && field_ends_with(title, "\""))
        title = field_between(title.text + 1, field_end(title) - 1);
    return title.length ? title : field_of("default");
}

/* From the end, where the profile that is being read is. */
static struct s3_profile *find(const struct s3_profiles *profiles, struct field name)
{
    for (size_t i = profiles->all.count; i--;)
        if (field_is(name, profiles->all.items[i].name))
            return &profiles->all.items[i];
    return NULL;
}

static struct s3_profile *profile_for(struct reading *reading, const char *section)
{
    struct field name = name_of(section);
    struct s3_profile *profile = find(reading->profiles, name);
    if (!profile) {
        profile = ARRAY_PUSH(&reading->profiles->all);
        *profile = (struct s3_profile){ .name = xstrndup(name.text, name.length) };
    }
    profile->path = reading->path;
    return profile;
}

static struct error *take_setting(void *context, const char *section, const char *key,
                                  const char *value)
{
    struct reading *reading = context;
    if (text_starts_with(key, "export "))
        key = skip_blanks(key + strlen("export "));
    for (size_t i = 0; *value && i < COUNT_OF(keys); i++)
        if (strcasecmp(key, keys[i].name) == 0)
            string_replace(&profile_for(reading, section)->values[keys[i].key], value);
    for (size_t i = 0; *value && i < COUNT_OF(unsupported_keys); i++)
        if (strcasecmp(key, unsupported_keys[i]) == 0)
            profile_for(reading, section)->unsupported = unsupported_keys[i];
    return reading->profiles->all.count <= MAX_PROFILES
               ? NULL
               : error_new(ERROR_LIMIT, "there are more than the limit of %d profiles",
                           MAX_PROFILES);
}

struct error *s3_profiles_add(struct s3_profiles *profiles, int fd, const char *path)
{
    struct stat file;
    if (fstat(fd, &file) < 0)
        return error_errno("cannot read %s", path);
    if (!S_ISREG(file.st_mode) || file.st_size > MAX_FILE_BYTES)
        return error_new(ERROR_LIMIT, "%s is not a regular file of at most %d bytes", path,
                         MAX_FILE_BYTES);
    return ini_file_read(fd, path, MAX_LINE_BYTES, take_setting,
                         &(struct reading){ profiles, path });
}

const struct s3_profile *s3_profiles_find(const struct s3_profiles *profiles, const char *name)
{
    return find(profiles, field_of(name));
}

void s3_profiles_release(struct s3_profiles *profiles)
{
    ARRAY_EACH (profile, &profiles->all) {
        free(profile->name);
        for (size_t i = 0; i < PROFILE_KEY_COUNT; i++)
            free(profile->values[i]);
    }
    free(profiles->all.items);
}
