#include "session.h"

#include "base/clock.h"
#include "s3/upload_attempt.h"

/* 0 if it is no time. AWS gives UTC, but other servers give their own zone. */
static time_t time_of(const char *text)
{
    struct tm clock = { 0 }, zone = { 0 };
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &clock);
    if (!rest)
        return 0;
    strptime(rest + strspn(rest, ".0123456789"), "%z", &zone);
    return timegm(&clock) - zone.tm_gmtoff;
}

struct error *session_accept(struct session session, struct s3_credentials *out)
{
    time_t expires = time_of(session.expiration);
    if (!expires)
        return error_new(UPLOAD_REFUSED,
                         "its answer holds no credentials: check who may assume the role");
    if (expires <= time(NULL))
        return error_new(UPLOAD_DELAYED, "those that it has have expired, by this host's clock");
    struct error *err = s3_credentials_set(out, session.key_id, session.secret, session.token);
    if (err)
        err->kind = UPLOAD_REFUSED;
    else
        out->expires_ns = expires * NS_PER_SECOND;
    return err;
}
