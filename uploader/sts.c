#include "sts.h"

#include "base/spell.h"
#include "base/text.h"
#include "s3/signature.h"
#include "s3_error.h"
#include "session.h"

#include <ctype.h>

#define FORM_TYPE "application/x-www-form-urlencoded; charset=utf-8"

static const struct {
    const char *code;
    enum error_kind kind;
    const char *remedy;
} known[] = {
    { "AccessDenied", UPLOAD_REFUSED, "check the role's trust policy, and any external_id" },
    { "InvalidIdentityToken", UPLOAD_REFUSED,
      "check that the account trusts the token's issuer, and the token's audience" },
    { "InvalidClientTokenId", UPLOAD_REFUSED, "the access key id that asks for it is not known" },
    { "SignatureDoesNotMatch", UPLOAD_REFUSED,
      "check the secret access key that asks for it, and this host's clock" },
    { "ExpiredToken", UPLOAD_REFUSED, "the session that asks for it has expired" },
    { "RegionDisabledException", UPLOAD_REFUSED, "activate STS in the region" },
    { "ExpiredTokenException", UPLOAD_DELAYED, "the token has expired: check what renews it" },
    { "IDPCommunicationError", UPLOAD_DELAYED, "STS cannot reach the token's issuer" },
    { "Throttling", UPLOAD_DELAYED, "STS is asked too often" },
};

static void add_field(struct buffer *form, const char *name, const char *value)
{
    if (!*value)
        return;
    buffer_printf(form, "&%s=", name);
    spell_url(form, value, "");
}

/* AWS's logs then tell the hosts apart. */
static void name_session(char *name, size_t size)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof(host) - 1);
    snprintf(name, size, "pmdaflamegraph-%.49s", host);
    for (; *name; name++)
        if (!isalnum((unsigned char)*name) && !strchr("_+=,.@-", *name))
            *name = '-';
}

static void fill_form(struct buffer *form, const struct s3_role *role, const char *web_identity)
{
    char usual_name[sizeof(role->session_name)];
    name_session(usual_name, sizeof(usual_name));
    buffer_printf(form, "Action=AssumeRole%s&Version=2011-06-15",
                  web_identity ? "WithWebIdentity" : "");
    add_field(form, "RoleArn", role->arn);
    add_field(form, "RoleSessionName", *role->session_name ? role->session_name : usual_name);
    add_field(form, "DurationSeconds", role->seconds);
    add_field(form, web_identity ? "WebIdentityToken" : "ExternalId",
              web_identity ?: role->external_id);
}

static char *element(const char *xml, const char *tag)
{
    const char *start = strstr(xml, tag);
    start = start ? start + strlen(tag) : "";
    start += strspn(start, " \t\r\n");
    return xstrndup(start, strcspn(start, "<"));
}

static struct error *accept_answer(const char *xml, struct s3_credentials *out)
{
    AUTO(free) char *key_id = element(xml, "<AccessKeyId>");
    AUTO(free) char *secret = element(xml, "<SecretAccessKey>");
    AUTO(free) char *token = element(xml, "<SessionToken>");
    AUTO(free) char *expiration = element(xml, "<Expiration>");
    return session_accept((struct session){ key_id, secret, token, expiration }, out);
}

static struct error *explain(const struct http_reply *reply, const char *web_identity,
                             const struct s3_credentials *asker)
{
    AUTO(free) char *code = s3_error_element(reply->body.data, "<Code>", asker, web_identity);
    AUTO(free) char *message = s3_error_element(reply->body.data, "<Message>", asker, web_identity);
    bool passes = reply->status >= 500 || reply->status == 429;
    enum error_kind kind = passes ? UPLOAD_DELAYED : UPLOAD_REFUSED;
    const char *remedy = passes ? "try later" : "check the role's settings, and sts_endpoint";
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (text_equal(code, known[i].code)) {
            kind = known[i].kind;
            remedy = known[i].remedy;
        }
    return error_new(kind, "status %ld%s%s%s%s: %s", reply->status, *code ? " " : "", code,
                     *message ? ": " : "", message, remedy);
}

struct error *sts_assume_role(const struct sts *sts, const struct s3_role *role,
                              const char *web_identity, struct s3_credentials *credentials)
{
    AUTO(buffer_release) struct buffer form = { 0 }, lines = { 0 };
    fill_form(&form, role, web_identity);
    if (web_identity)
        buffer_add_text(&lines, "content-type: " FORM_TYPE "\n");
    else
        s3_sign(&lines, &(struct s3_signer){ credentials, sts->region, time(NULL), "sts" }, "POST",
                sts->url, &(struct s3_header){ "content-type", FORM_TYPE }, 1, form.data,
                form.size);
    AUTO(http_reply_release) struct http_reply reply = { 0 };
    struct http_request request = { "POST",    sts->url,  buffer_text(&lines),
                                    form.data, form.size, .direct = false };
    struct error *err = http_exchange(sts->http, request, &reply);
    if (!err)
        err = reply.status == 200 ? accept_answer(reply.body.data, credentials)
                                  : explain(&reply, web_identity ?: "", credentials);
    return err ? error_prefix(err, "cannot assume %s at %s", role->arn, sts->url) : NULL;
}
