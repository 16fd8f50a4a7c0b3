#include "s3/signature.h"

#include "base/memory.h"
#include "base/spell.h"
#include "s3/digest.h"

#include <nettle/base16.h>
#include <nettle/hmac.h>
#include <nettle/sha2.h>

#define ALGORITHM "AWS4-HMAC-SHA256"

struct hex_digest {
    char text[2 * SHA256_DIGEST_SIZE + 1];
};

struct stamp {
    char text[sizeof("20130524T000000Z")];
};

static struct hex_digest hex_of(const uint8_t digest[SHA256_DIGEST_SIZE])
{
    struct hex_digest hex = { "" };
    base16_encode_update(hex.text, SHA256_DIGEST_SIZE, digest);
    return hex;
}

static struct hex_digest hash_of(const void *bytes, size_t size)
{
    struct sha256_ctx hash;
    uint8_t digest[SHA256_DIGEST_SIZE];
    sha256_init(&hash);
    sha256_update(&hash, size, bytes);
    sha256_digest(&hash, DIGEST_INTO(digest, sizeof(digest)));
    return hex_of(digest);
}

/* `out` may be the key. */
static void hmac(const void *key, size_t key_size, const char *text,
                 uint8_t out[SHA256_DIGEST_SIZE])
{
    struct hmac_sha256_ctx mac;
    hmac_sha256_set_key(&mac, key_size, key);
    hmac_sha256_update(&mac, strlen(text), (const uint8_t *)text);
    hmac_sha256_digest(&mac, DIGEST_INTO(out, SHA256_DIGEST_SIZE));
}

static struct stamp stamp_of(const struct s3_signer *signer)
{
    struct stamp stamp;
    strftime(stamp.text, sizeof(stamp.text), "%Y%m%dT%H%M%SZ",
             gmtime_r(&signer->time, &(struct tm){ 0 }));
    return stamp;
}

static char *scope_of(const struct s3_signer *signer)
{
    return xasprintf("%.8s/%s/%s/aws4_request", stamp_of(signer).text, signer->region,
                     signer->service ?: "s3");
}

static struct hex_digest sign(const struct s3_signer *signer, const char *canonical_request)
{
    AUTO(free) char *scope = scope_of(signer);
    AUTO(free)
    char *text = xasprintf(ALGORITHM "\n%s\n%s\n%s", stamp_of(signer).text, scope,
                           hash_of(canonical_request, strlen(canonical_request)).text);
    AUTO(free) char *secret = xasprintf("AWS4%s", signer->credentials->secret);
    /* The key is derived through each part of the scope in turn. */
    uint8_t key[SHA256_DIGEST_SIZE];
    char *rest = scope;
    hmac(secret, strlen(secret), strsep(&rest, "/"), key);
    while (rest)
        hmac(key, sizeof(key), strsep(&rest, "/"), key);
    hmac(key, sizeof(key), text, key);
    return hex_of(key);
}

/* Returns the host, which the caller frees. */
static char *split_url(const char *url, const char **path)
{
    const char *scheme_end = strstr(url, "://"), *host = scheme_end ? scheme_end + 3 : url;
    *path = strchrnul(host, '/');
    return xstrndup(host, *path - host);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct s3_header *)a)->name, ((const struct s3_header *)b)->name);
}

void s3_sign(struct buffer *lines, const struct s3_signer *signer, const char *method,
             const char *url, const struct s3_header *headers, size_t header_count,
             const void *body, size_t body_size)
{
    const char *path;
    AUTO(free) char *host = split_url(url, &path);
    struct hex_digest payload = hash_of(body, body_size);
    struct stamp stamp = stamp_of(signer);
    const struct s3_header added[] = {
        { "host", host },
        { "x-amz-content-sha256", payload.text },
        { "x-amz-date", stamp.text },
        { "x-amz-security-token", signer->credentials->token },
    };
    size_t count = header_count + COUNT_OF(added);
    AUTO(free) struct s3_header *all = xcalloc(count, sizeof(*all));
    memcpy(mempcpy(all, added, sizeof(added)), headers, header_count * sizeof(*all));
    qsort(all, count, sizeof(*all), by_name);

    AUTO(buffer_release) struct buffer request = { 0 }, names = { 0 };
    buffer_printf(&request, "%s\n%s\n\n", method, path);
    for (const struct s3_header *header = all; header < all + count; header++) {
        if (!*header->value)
            continue;
        buffer_printf(lines, "%s: %s\n", header->name, header->value);
        buffer_printf(&request, "%s:%s\n", header->name, header->value);
        buffer_printf(&names, "%s%s", names.size ? ";" : "", header->name);
    }
    buffer_printf(&request, "\n%s\n%s", buffer_text(&names), payload.text);
    AUTO(free) char *scope = scope_of(signer);
    buffer_printf(lines,
                  "authorization: " ALGORITHM " Credential=%s/%s, SignedHeaders=%s, Signature=%s\n",
                  signer->credentials->key_id, scope, buffer_text(&names),
                  sign(signer, buffer_text(&request)).text);
}

char *s3_presign(const struct s3_signer *signer, const char *url, unsigned seconds)
{
    const struct s3_credentials *credentials = signer->credentials;
    AUTO(free) char *scope = scope_of(signer);
    AUTO(free) char *credential = xasprintf("%s/%s", credentials->key_id, scope);
    /* In the order of their names, as the canonical request needs them. */
    AUTO(buffer_release) struct buffer query = { 0 };
    buffer_add_text(&query, "X-Amz-Algorithm=" ALGORITHM "&X-Amz-Credential=");
    spell_url(&query, credential, "");
    buffer_printf(&query, "&X-Amz-Date=%s&X-Amz-Expires=%u", stamp_of(signer).text, seconds);
    if (*credentials->token) {
        buffer_add_text(&query, "&X-Amz-Security-Token=");
        spell_url(&query, credentials->token, "");
    }
    buffer_add_text(&query, "&X-Amz-SignedHeaders=host");

    const char *path;
    AUTO(free) char *host = split_url(url, &path);
    AUTO(free)
    char *request = xasprintf("GET\n%s\n%s\nhost:%s\n\nhost\nUNSIGNED-PAYLOAD", path,
                              buffer_text(&query), host);
    return xasprintf("%s?%s&X-Amz-Signature=%s", url, buffer_text(&query),
                     sign(signer, request).text);
}
