#include "host_services.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/spell.h"
#include "base/text.h"
#include "s3/upload_attempt.h"
#include "session.h"

#define ROLES_PATH "meta-data/iam/security-credentials/"

struct service {
    struct http *http;
    const char *endpoint;
    struct http_reply reply;
};

/* Leaves the first line of the answer in `line`, if that is given. */
static struct error *ask(struct service *service, const char *method, const char *path,
                         const char *header, char **line)
{
    AUTO(free)
    char *url = xasprintf("%s%slatest/%s", service->endpoint,
                          text_ends_with(service->endpoint, "/") ? "" : "/", path);
    TRY(http_exchange(service->http, (struct http_request){ method, url, header, .direct = true },
                      &service->reply));
    long status = service->reply.status;
    if (status == 404 && text_equal(path, ROLES_PATH))
        return error_new(UPLOAD_REFUSED, "the instance has no role: attach an instance profile");
    if (status >= 500 || status == 429 || status == 401)
        return error_new(UPLOAD_DELAYED, "it answers with status %ld", status);
    if (status != 200)
        return error_new(UPLOAD_REFUSED,
                         "it answers with status %ld: enable IMDSv2 for the instance, and check "
                         "metadata_endpoint under [s3]",
                         status);
    if (line)
        *line = xstrndup(service->reply.body.data, strcspn(service->reply.body.data, "\r\n"));
    return NULL;
}

static struct error *parse(const char *json, struct s3_credentials *out)
{
    AUTO(json_decref) json_t *object = json_loads(json, 0, NULL);
    struct session session;
    if (json_unpack(object, "{ss ss ss ss}", "AccessKeyId", &session.key_id, "SecretAccessKey",
                    &session.secret, "Token", &session.token, "Expiration",
                    &session.expiration) < 0)
        session = (struct session){ .expiration = "" };
    return session_accept(session, out);
}

static struct error *fetch(struct service *service, struct s3_credentials *out)
{
    AUTO(free) char *session = NULL, *role = NULL;
    TRY(ask(service, "PUT", "api/token", "X-aws-ec2-metadata-token-ttl-seconds: 300\n", &session));
    AUTO(free) char *header = xasprintf("X-aws-ec2-metadata-token: %s\n", session);
    TRY(ask(service, "GET", ROLES_PATH, header, &role));
    AUTO(buffer_release) struct buffer path = { 0 };
    buffer_add_text(&path, ROLES_PATH);
    spell_url(&path, role, "+=,@");
    TRY(ask(service, "GET", buffer_text(&path), header, NULL));
    return parse(service->reply.body.data, out);
}

struct error *host_service_ask_instance(struct http *http, const char *endpoint,
                                        struct s3_credentials *out)
{
    struct service service = { .http = http, .endpoint = endpoint };
    struct error *err = fetch(&service, out);
    http_reply_release(&service.reply);
    return err ? error_prefix(err, "no credentials from the metadata service at %s", endpoint)
               : NULL;
}

static struct error *container_refusal(long status)
{
    if (status >= 500 || status == 429)
        return error_new(UPLOAD_DELAYED, "it answers with status %ld", status);
    return error_new(UPLOAD_REFUSED,
                     "it answers with status %ld: check that the task or the service account has "
                     "a role, and container_token_file under [s3]",
                     status);
}

struct error *host_service_ask_container(struct http *http, const char *url, const char *token,
                                         struct s3_credentials *out)
{
    AUTO(free) char *header = *token ? xasprintf("Authorization: %s\n", token) : xstrdup("");
    AUTO(http_reply_release) struct http_reply reply = { 0 };
    struct error *err =
        http_exchange(http, (struct http_request){ "GET", url, header, .direct = true }, &reply);
    if (!err)
        err = reply.status == 200 ? parse(reply.body.data, out) : container_refusal(reply.status);
    /* On ECS the URL's path is a secret. */
    return err ? error_prefix(err, "no credentials from the container's service") : NULL;
}
