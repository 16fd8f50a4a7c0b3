#include "s3_error.h"

#include "base/memory.h"
#include "base/text.h"
#include "s3/settings.h"

enum {
    MAX_QUOTED_BYTES = 200,
    SECRET_PART_BYTES = 8,
};

static const struct {
    const char *code;
    const char *meaning; /* %s is where the credentials are from */
} known[] = {
    { "InvalidAccessKeyId", "the server does not know the access key id: correct %s" },
    { "SignatureDoesNotMatch", "the secret access key is wrong: correct %s" },
    { "ExpiredToken", "the session has expired: renew %s" },
    { "InvalidToken", "the session token is wrong: correct %s" },
    { "AccessDenied", "check that the bucket exists, and allow s3:PutObject on it for %s" },
    { "NoSuchBucket", "there is no such bucket: create it, or correct bucket under [s3]" },
    { "RequestTimeTooSkewed", "this host's clock is wrong: set it" },
    { "PermanentRedirect", "the bucket is elsewhere: correct region or endpoint under [s3]" },
    { "AuthorizationHeaderMalformed", "check region under [s3], and %s" },
};

/* These come with a status that would otherwise mean that we are at fault. */
static const char *const passing[] = { "RequestTimeout", "IncompleteBody", "OperationAborted",
                                       "BadDigest", "SlowDown" };

static bool shares_a_part(const char *text, const char *secret)
{
    size_t length = strlen(secret), part = strnlen(secret, SECRET_PART_BYTES);
    for (size_t at = 0; part && at + part <= length; at++)
        if (memmem(text, strlen(text), secret + at, part))
            return true;
    return false;
}

char *s3_error_element(const char *xml, const char *tag, const struct s3_credentials *credentials,
                       const char *other_secret)
{
    const char *start = strstr(xml, tag);
    start = start ? start + strlen(tag) : "";
    size_t length = strcspn(start, "<\r\n");
    char *text = xstrndup(start, length < MAX_QUOTED_BYTES ? length : MAX_QUOTED_BYTES);
    if (shares_a_part(text, credentials->secret) || shares_a_part(text, credentials->token) ||
        shares_a_part(text, other_secret) ||
        (*credentials->key_id && strstr(text, credentials->key_id)))
        *text = '\0';
    return text;
}

static char *element(const char *xml, const char *tag, const struct s3_credentials *credentials)
{
    return s3_error_element(xml, tag, credentials, "");
}

static bool will_pass(long status, const char *code)
{
    for (size_t i = 0; i < COUNT_OF(passing); i++)
        if (text_equal(code, passing[i]))
            return true;
    /* AWS redirects for the time being while a new bucket's name spreads. */
    return (status >= 500 && status != 501) || status == 307 || status == 408 || status == 429;
}

static bool is_other_region(const char *region, const struct upload_attempt *upload_attempt)
{
    AUTO(error_free) struct error *invalid = s3_check_region(region);
    return *region && !invalid && !text_equal(region, upload_attempt->region);
}

struct error *s3_error_explain(struct s3_error s3_error,
                               const struct upload_attempt *upload_attempt)
{
    AUTO(free) char *code = element(s3_error.body, "<Code>", &upload_attempt->credentials);
    AUTO(free) char *message = element(s3_error.body, "<Message>", &upload_attempt->credentials);
    AUTO(free)
    char *named_region = element(s3_error.body, "<Region>", &upload_attempt->credentials);
    AUTO(free) char *answer = xasprintf("status %ld%s%s", s3_error.status, *code ? " " : "", code);
    const char *region = s3_error.bucket_region ?: named_region;
    if (s3_error.status < 500 && is_other_region(region, upload_attempt))
        return error_new(UPLOAD_REFUSED, "%s: the bucket is not in %s: set region = %s under [s3]",
                         answer, upload_attempt->region, region);
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (text_equal(code, known[i].code))
            return error_prefix(error_new(UPLOAD_REFUSED, known[i].meaning, upload_attempt->source),
                                "%s", answer);
    if (will_pass(s3_error.status, code))
        return error_new(UPLOAD_DELAYED, "%s%s%s", answer, *message ? ": " : "", message);
    return error_new(UPLOAD_REFUSED,
                     "%s%s%s: check the settings under [s3], and the bucket's policy", answer,
                     *message ? ": " : "", message);
}
