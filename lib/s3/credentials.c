#include "s3/credentials.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "lines/field.h"
#include "lines/ini_file.h"

#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>

enum {
    MAX_FILE_BYTES = 1024 * 1024,
    MAX_LINE_BYTES = 16384,
};

static struct error *copy_part(char *out, size_t size, const char *text, const char *what)
{
    struct field part = field_of(text ? text + strspn(text, " \t") : "");
    while (part.length && strchr(" \t\r\n", part.text[part.length - 1]))
        part.length--;
    if (part.length >= size)
        return error_new(ERROR_LIMIT, "the %s is longer than the limit of %zu bytes", what,
                         size - 1);
    /* They go into headers. */
    for (size_t i = 0; i < part.length; i++)
        if (part.text[i] < ' ' || part.text[i] > '~')
            return error_new(ERROR_MALFORMED,
                             "the %s has a character that is not plain ASCII: copy it again", what);
    memcpy(out, part.text, part.length);
    return NULL;
}

struct error *s3_credentials_set(struct s3_credentials *out, const char *key_id, const char *secret,
                                 const char *token)
{
    struct s3_credentials set = { 0 };
    TRY(copy_part(set.key_id, sizeof(set.key_id), key_id, "access key id"));
    TRY(copy_part(set.secret, sizeof(set.secret), secret, "secret access key"));
    TRY(copy_part(set.token, sizeof(set.token), token, "session token"));
    if (!*set.key_id || !*set.secret)
        return error_new(ERROR_MALFORMED, "the %s is missing: add it",
                         *set.key_id ? "secret access key" : "access key id");
    *out = set;
    return NULL;
}

struct profile_search {
    const char *name;
    bool found;
    const char *indirection; /* a way to get credentials that takes AWS's own tools */
    char *key_id, *secret, *token;
};

static void profile_search_release(struct profile_search *search)
{
    free(search->key_id);
    free(search->secret);
    free(search->token);
}
DEFINE_AUTO_VALUE(profile_search_release, struct profile_search)

/* "[profile NAME]" is how ~/.aws/config spells it, and lines before any section are the default. */
static bool is_profile(const char *section, const char *name)
{
    struct field title = field_between(skip_blanks(section), section + strlen(section));
    if (field_starts_with(title, "profile "))
        title = field_after(title, strlen("profile "));
    return field_is(title.length ? title : field_of("default"), name);
}

static struct error *take_setting(void *context, const char *section, const char *key,
                                  const char *value)
{
    static const char *const indirections[] = { "role_arn", "credential_process", "sso_session",
                                                "sso_start_url" };
    struct profile_search *search = context;
    if (!is_profile(section, search->name))
        return NULL;
    search->found = true;
    if (text_starts_with(key, "export "))
        key = skip_blanks(key + strlen("export "));
    if (strcasecmp(key, "aws_access_key_id") == 0)
        string_replace(&search->key_id, value);
    else if (strcasecmp(key, "aws_secret_access_key") == 0)
        string_replace(&search->secret, value);
    else if (strcasecmp(key, "aws_session_token") == 0 ||
             strcasecmp(key, "aws_security_token") == 0)
        string_replace(&search->token, value);
    for (size_t i = 0; i < COUNT_OF(indirections); i++)
        if (strcasecmp(key, indirections[i]) == 0)
            search->indirection = indirections[i];
    return NULL;
}

struct error *s3_credentials_read(const char *path, const char *profile, struct s3_credentials *out)
{
    AUTO(close) int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    return s3_credentials_read_open(fd, path, profile, out);
}

struct error *s3_credentials_read_open(int fd, const char *path, const char *profile,
                                       struct s3_credentials *out)
{
    struct stat file;
    if (fd < 0 || fstat(fd, &file) < 0)
        return error_errno("cannot open %s", path);
    if (!S_ISREG(file.st_mode) || file.st_size > MAX_FILE_BYTES)
        return error_new(ERROR_LIMIT, "%s is not a regular file of at most %d bytes", path,
                         MAX_FILE_BYTES);
    AUTO(profile_search_release) struct profile_search search = { .name = profile };
    TRY(ini_file_read(fd, path, MAX_LINE_BYTES, take_setting, &search));
    if (!search.found)
        return error_new(ERROR_MALFORMED,
                         "%s has no profile [%s]: add it, or set profile under [s3]", path,
                         profile);
    if (search.indirection && !search.key_id)
        return error_new(ERROR_UNSUPPORTED,
                         "[%s] in %s uses %s, which is not supported: give it aws_access_key_id "
                         "and aws_secret_access_key, or use the instance's role",
                         profile, path, search.indirection);
    struct error *err = s3_credentials_set(out, search.key_id, search.secret, search.token);
    return err ? error_prefix(err, "[%s] in %s", profile, path) : NULL;
}

bool s3_credentials_usable(const struct s3_credentials *credentials)
{
    return *credentials->key_id &&
           (!credentials->expires_ns || credentials->expires_ns > clock_wall_ns());
}
