#include "s3/credentials.h"

#include "base/clock.h"
#include "lines/field.h"

struct error *s3_copy_plain(char *out, size_t size, const char *text, const char *what)
{
    struct field part = field_of(text ? text + strspn(text, " \t") : "");
    while (part.length && strchr(" \t\r\n", part.text[part.length - 1]))
        part.length--;
    if (part.length >= size)
        return error_new(ERROR_LIMIT, "the %s is longer than the limit of %zu bytes", what,
                         size - 1);
    for (size_t i = 0; i < part.length; i++)
        if (part.text[i] < ' ' || part.text[i] > '~')
            return error_new(ERROR_MALFORMED,
                             "the %s has a character that is not plain ASCII: copy it again", what);
    *(char *)mempcpy(out, part.text, part.length) = '\0';
    return NULL;
}

struct error *s3_credentials_set(struct s3_credentials *out, const char *key_id, const char *secret,
                                 const char *token)
{
    struct s3_credentials set = { 0 };
    TRY(s3_copy_plain(set.key_id, sizeof(set.key_id), key_id, "access key id"));
    TRY(s3_copy_plain(set.secret, sizeof(set.secret), secret, "secret access key"));
    TRY(s3_copy_plain(set.token, sizeof(set.token), token, "session token"));
    if (!*set.key_id || !*set.secret)
        return error_new(ERROR_MALFORMED, "the %s is missing: add it",
                         *set.key_id ? "secret access key" : "access key id");
    *out = set;
    return NULL;
}

bool s3_credentials_usable(const struct s3_credentials *credentials)
{
    return *credentials->key_id &&
           (!credentials->expires_ns || credentials->expires_ns > clock_wall_ns());
}
