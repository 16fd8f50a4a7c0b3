#include "config/grant.h"

#include "base/file.h"
#include "base/text.h"
#include "store/summary.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>

static bool parse_number(const char *text, id_t *id)
{
    uint64_t number;
    if (!text_to_u64(text, &number) || number >= (id_t)-1)
        return false;
    *id = number;
    return true;
}

static struct error *find_user(const char *name, uid_t pcp_uid, id_t *id)
{
    const struct passwd *user = getpwnam(name);
    if (user)
        *id = user->pw_uid;
    else if (!parse_number(name, id))
        return error_new(ERROR_NOT_FOUND, "there is no user '%.40s': give a name or a uid", name);
    if (*id == pcp_uid)
        return error_new(ERROR_USAGE,
                         "a grant to the user %s would reach every caller of pmproxy: give "
                         "token:FILE, or everyone if that is what you mean",
                         name);
    return NULL;
}

struct error *grant_find_group(const char *name, id_t *id)
{
    const struct group *group = getgrnam(name);
    if (group)
        *id = group->gr_gid;
    else if (!parse_number(name, id))
        return error_new(ERROR_NOT_FOUND, "there is no group '%.40s': give a name or a gid", name);
    return NULL;
}

static struct error *read_token(const char *path, struct names *strings, const char **secret)
{
    struct stat file;
    if (*path != '/')
        return error_new(ERROR_USAGE, "token: takes the absolute path of a file that holds the "
                                      "token, not the token itself");
    if (stat(path, &file) < 0)
        return error_errno("cannot read the token file %s", path);
    if (!S_ISREG(file.st_mode) || file.st_mode & (S_IRWXO | S_IWGRP))
        return error_new(ERROR_DENIED,
                         "the token file %s must be a regular file that is closed to "
                         "other users: chmod it to 640 or 600",
                         path);
    AUTO(buffer_release) struct buffer contents = { 0 };
    TRY(file_read(AT_FDCWD, path, 2 * TOKEN_MAX_BYTES, &contents));
    static const char blanks[] = " \t\r\n", byte_order_mark[] = "\xef\xbb\xbf";
    const char *token = buffer_text(&contents);
    token += text_starts_with(token, byte_order_mark) ? strlen(byte_order_mark) : 0;
    token += strspn(token, blanks);
    size_t length = strcspn(token, blanks);
    if (length < TOKEN_MIN_BYTES || length > TOKEN_MAX_BYTES ||
        token[length + strspn(token + length, blanks)])
        return error_new(ERROR_MALFORMED,
                         "the token file %s must hold one word of %d to %d characters: make one "
                         "with 'head -c 24 /dev/urandom | base64'",
                         path, TOKEN_MIN_BYTES, TOKEN_MAX_BYTES);
    *secret = names_text(strings, names_intern(strings, token, length));
    return NULL;
}

static struct error *parse_grant(const char *word, uid_t pcp_uid, struct names *strings,
                                 struct grant *grant)
{
    const char *value = strchrnul(word, ':') + 1;
    grant->text = names_text(strings, names_intern_text(strings, word));
    if (text_starts_with(word, "user:")) {
        grant->type = GRANT_USER;
        return find_user(value, pcp_uid, &grant->id);
    }
    if (text_starts_with(word, "group:")) {
        grant->type = GRANT_GROUP;
        return grant_find_group(value, &grant->id);
    }
    if (text_starts_with(word, OWNER_TOKEN_PREFIX)) {
        grant->type = GRANT_TOKEN;
        return read_token(value, strings, &grant->secret);
    }
    grant->type = GRANT_EVERYONE;
    if (text_equal(word, OWNER_EVERYONE))
        return NULL;
    return error_new(ERROR_USAGE,
                     "'%.12s' is not a grant: give user:NAME, group:NAME, token:FILE or everyone",
                     word);
}

struct error *grants_parse(grant_list *grants, const char *text, uid_t pcp_uid,
                           struct names *strings)
{
    AUTO(free) char *list = xstrdup(text);
    for (char *rest = list, *word; (word = strsep(&rest, ", \t"));) {
        if (!*word)
            continue;
        struct grant grant = { 0 };
        TRY(parse_grant(word, pcp_uid, strings, &grant));
        *ARRAY_PUSH(grants) = grant;
    }
    return NULL;
}

const struct grant *grants_find_token(const grant_list *grants, const char *secret)
{
    ARRAY_EACH (grant, grants)
        if (grant->type == GRANT_TOKEN && text_is_secret(grant->secret, secret))
            return grant;
    return NULL;
}
