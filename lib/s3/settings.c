#include "s3/settings.h"

#include "base/memory.h"
#include "base/text.h"

#include <arpa/inet.h>
#include <ctype.h>

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz0123456789-"
#define ANY_CASE LOWER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum {
    MAX_BUCKET_BYTES = 255,
    MAX_REGION_BYTES = 64,
    MAX_ENDPOINT_BYTES = 512,
};

static bool is_made_of(const char *text, const char *letters, size_t max_bytes)
{
    return !text[strspn(text, letters)] && strlen(text) <= max_bytes;
}

/* Wider than AWS's rule for new buckets, since old ones and other servers allow more. */
struct error *s3_check_bucket(const char *bucket)
{
    if (isalnum((unsigned char)*bucket) && is_made_of(bucket, ANY_CASE "._", MAX_BUCKET_BYTES))
        return NULL;
    return error_new(ERROR_USAGE, "that is not a bucket's name: give the name alone, without "
                                  "s3://, and put any folders in key");
}

struct error *s3_check_region(const char *region)
{
    if (is_made_of(region, ANY_CASE "_", MAX_REGION_BYTES))
        return NULL;
    return error_new(ERROR_USAGE, "'%.40s' is not a region: give one such as eu-west-1", region);
}

static const char *host_of(const char *url)
{
    return text_starts_with(url, "https://")  ? url + strlen("https://")
           : text_starts_with(url, "http://") ? url + strlen("http://")
                                              : NULL;
}

struct error *s3_check_endpoint(const char *url)
{
    const char *host = host_of(url);
    size_t length = host ? strspn(host, ANY_CASE "._:[]") : 0;
    if (length && (!host[length] || host[length] == '/') &&
        is_made_of(host + length, ANY_CASE "._~/", MAX_ENDPOINT_BYTES) &&
        length <= MAX_ENDPOINT_BYTES)
        return NULL;
    return error_new(ERROR_USAGE, "an endpoint is https://HOST[:PORT] or http://HOST[:PORT], "
                                  "without a user, a password or a query");
}

struct error *s3_check_addressing(const char *addressing)
{
    if (text_equal(addressing, "auto") || text_equal(addressing, "path") ||
        text_equal(addressing, "virtual"))
        return NULL;
    return error_new(ERROR_USAGE, "addressing = %.40s is not known: give auto, path or virtual",
                     addressing);
}

struct error *s3_check_role(const char *arn)
{
    return text_starts_with(arn, "arn:")
               ? NULL
               : error_new(ERROR_USAGE, "a role_arn looks like arn:aws:iam::ACCOUNT:role/NAME");
}

struct error *s3_check_proxy(const char *url)
{
    if (strchr(url, '@'))
        return error_new(ERROR_USAGE, "every user can read this file: put the proxy's "
                                      "USER:PASSWORD in another, and name it as proxy_login_file");
    const char *scheme_end = strstr(url, "://");
    if (is_made_of(scheme_end ? scheme_end + 3 : url, ANY_CASE "._:[]/", MAX_ENDPOINT_BYTES))
        return NULL;
    return error_new(ERROR_USAGE, "a proxy is http://HOST:PORT, or with https, socks5 or socks5h");
}

static char *host_without_port(const char *url)
{
    const char *host = host_of(url);
    return xstrndup(host, *host == '[' ? strcspn(host, "]") + 1 : strcspn(host, ":/?"));
}

/* AWS's rule, as the token and the credentials would cross the network in the clear. */
static bool stays_on_host(const char *url)
{
    static const char *const hosts[] = { "localhost", "[::1]", "169.254.170.2", "169.254.170.23",
                                         "[fd00:ec2::23]" };
    AUTO(free) char *host = host_without_port(url);
    for (size_t i = 0; i < COUNT_OF(hosts); i++)
        if (text_equal(host, hosts[i]))
            return true;
    uint8_t address[4];
    return inet_pton(AF_INET, host, address) == 1 && address[0] == 127;
}

struct error *s3_check_container_endpoint(const char *url)
{
    const char *host = host_of(url);
    size_t length = host ? strspn(host, ANY_CASE "._:[]") : 0;
    if (length && (!host[length] || host[length] == '/') &&
        is_made_of(host + length, ANY_CASE "._~/?=&%:+", MAX_ENDPOINT_BYTES) &&
        (text_starts_with(url, "https") || stays_on_host(url)))
        return NULL;
    return error_new(ERROR_USAGE, "a container's credentials come from https://HOST/PATH, or with "
                                  "http from loopback or the address of ECS or EKS");
}

static struct error *check_sources(const struct s3_settings *settings)
{
    bool has_service = settings->metadata_endpoint || settings->container_endpoint;
    /* A profile of a config file may name a service as its credential_source. */
    bool may_name_service = settings->config_file || settings->profile;
    if ((settings->metadata_endpoint && settings->container_endpoint) ||
        (has_service && settings->credentials_file && !may_name_service) ||
        (settings->web_identity_token_file &&
         (has_service || may_name_service || settings->credentials_file)))
        return error_new(ERROR_USAGE, "credentials come from one place: under [s3], keep one of "
                                      "metadata_endpoint, container_endpoint, "
                                      "web_identity_token_file and credentials_file");
    if (!settings->role_arn &&
        (settings->web_identity_token_file || settings->external_id || settings->role_session_name))
        return error_new(ERROR_USAGE, "web_identity_token_file, external_id and role_session_name "
                                      "need a role: add role_arn under [s3]");
    return NULL;
}

struct error *s3_settings_check(const struct s3_settings *settings, const char *base_url)
{
    if (!settings->bucket)
        return error_new(ERROR_USAGE, "type = s3 needs a bucket: add bucket = NAME under [s3]");
    if (settings->presign_ns && base_url)
        return error_new(ERROR_USAGE, "a presigned URL leads to the bucket itself: leave out "
                                      "presign under [s3], or url under [store]");
    return check_sources(settings);
}

const char *s3_variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static struct error *fall_back(const char **setting, const char *variable,
                               struct error *(*check)(const char *))
{
    if (*setting || !(*setting = s3_variable(variable)))
        return NULL;
    struct error *err = check ? check(*setting) : NULL;
    return err ? error_prefix(err, "%s in pmcd's environment", variable) : NULL;
}

struct error *s3_settings_complete(struct s3_settings *settings)
{
    TRY(fall_back(&settings->region, "AWS_REGION", s3_check_region));
    TRY(fall_back(&settings->region, "AWS_DEFAULT_REGION", s3_check_region));
    TRY(fall_back(&settings->endpoint, "AWS_ENDPOINT_URL_S3", s3_check_endpoint));
    TRY(fall_back(&settings->endpoint, "AWS_ENDPOINT_URL", s3_check_endpoint));
    TRY(fall_back(&settings->sts_endpoint, "AWS_ENDPOINT_URL_STS", s3_check_endpoint));
    TRY(fall_back(&settings->sts_endpoint, "AWS_ENDPOINT_URL", s3_check_endpoint));
    TRY(fall_back(&settings->ca_file, "AWS_CA_BUNDLE", NULL));
    if (!settings->region)
        settings->region = "us-east-1";
    return NULL;
}

static bool is_virtual(const struct s3_settings *settings)
{
    if (settings->addressing && !text_equal(settings->addressing, "auto"))
        return text_equal(settings->addressing, "virtual");
    /* AWS's certificates cover one more label, so a name with a dot would not verify. */
    return !settings->endpoint && is_made_of(settings->bucket, LOWER_CASE, 63);
}

/* Clients leave the usual port out of the Host header and browsers lower its case, and a presigned
 * URL has to be signed for what they will send. */
static char *host_as_sent(const char *url)
{
    char *host = xstrndup(host_of(url), strcspn(host_of(url), "/"));
    const char *usual_port = text_starts_with(url, "https") ? ":443" : ":80";
    if (text_ends_with(host, usual_port))
        *strrchr(host, ':') = '\0';
    for (char *c = host; *c; c++)
        *c = tolower((unsigned char)*c);
    return host;
}

static char *aws_url(const char *service, const char *region)
{
    return xasprintf("https://%s.%s.amazonaws.com%s", service, region,
                     text_starts_with(region, "cn-") ? ".cn" : "");
}

static bool is_at_aws(const char *url)
{
    AUTO(free) char *host = host_without_port(url);
    return text_ends_with(host, ".amazonaws.com") || text_ends_with(host, ".amazonaws.com.cn");
}

char *s3_sts_url(const struct s3_settings *settings)
{
    if (!settings->sts_endpoint && settings->endpoint && !is_at_aws(settings->endpoint))
        return NULL;
    AUTO(free) char *aws = aws_url("sts", settings->region);
    const char *url = settings->sts_endpoint ?: aws;
    return xasprintf("%s%s", url, strchr(host_of(url), '/') ? "" : "/");
}

char *s3_bucket_url(const struct s3_settings *settings)
{
    AUTO(free) char *aws = aws_url("s3", settings->region);
    const char *endpoint = settings->endpoint ?: aws, *path = strchrnul(host_of(endpoint), '/');
    AUTO(free) char *host = host_as_sent(endpoint);
    int scheme_length = host_of(endpoint) - endpoint, path_length = strlen(path);
    while (path_length && path[path_length - 1] == '/')
        path_length--;
    if (is_virtual(settings))
        return xasprintf("%.*s%s.%s%.*s/", scheme_length, endpoint, settings->bucket, host,
                         path_length, path);
    return xasprintf("%.*s%s%.*s/%s/", scheme_length, endpoint, host, path_length, path,
                     settings->bucket);
}
