#include "s3/upload_attempt.h"

#include "base/cursor.h"
#include "base/file.h"
#include "base/memory.h"

enum {
    UPLOAD_ATTEMPT_VERSION = 2,
    MAX_BYTES = 256 * 1024,
    NO_FAILURE = ERROR_KIND_COUNT,
};

static const size_t text_offsets[] = {
    offsetof(struct upload_attempt, job),         offsetof(struct upload_attempt, url),
    offsetof(struct upload_attempt, region),      offsetof(struct upload_attempt, ca_file),
    offsetof(struct upload_attempt, source),      offsetof(struct upload_attempt, token),
    offsetof(struct upload_attempt, proxy),       offsetof(struct upload_attempt, no_proxy),
    offsetof(struct upload_attempt, proxy_login),
};

static const char **text_of(const struct upload_attempt *upload_attempt, size_t index)
{
    return (const char **)((char *)upload_attempt + text_offsets[index]);
}

static struct error *send_with_credentials(int fd, struct buffer *bytes,
                                           const struct s3_credentials *credentials)
{
    buffer_add_string(bytes, credentials->key_id);
    buffer_add_string(bytes, credentials->secret);
    buffer_add_string(bytes, credentials->token);
    buffer_add_u64(bytes, credentials->expires_ns);
    return file_write_all(fd, bytes->data, bytes->size)
               ? NULL
               : error_errno("cannot write the upload's settings");
}

static bool take_credentials(struct cursor *cursor, struct s3_credentials *credentials)
{
    const char *key_id = cursor_string(cursor), *secret = cursor_string(cursor);
    const char *token = cursor_string(cursor);
    uint64_t expires_ns = cursor_u64(cursor);
    if (cursor->overrun || !*key_id)
        return !cursor->overrun;
    AUTO(error_free) struct error *err = s3_credentials_set(credentials, key_id, secret, token);
    if (!err)
        credentials->expires_ns = expires_ns;
    return !err;
}

static struct cursor load(int fd, struct buffer *bytes)
{
    ssize_t size = pread(fd, buffer_reserve(bytes, MAX_BYTES), MAX_BYTES, 0);
    return cursor_over(bytes->data, size > 0 ? size : 0);
}

struct error *upload_attempt_write(const struct upload_attempt *upload_attempt, int fd)
{
    AUTO(buffer_release) struct buffer bytes = { 0 };
    size_t provider_size = upload_attempt->provider ? sizeof(struct s3_provider) : 0;
    buffer_add_u32(&bytes, UPLOAD_ATTEMPT_VERSION);
    buffer_add_u32(&bytes, provider_size);
    buffer_add(&bytes, upload_attempt->provider, provider_size);
    for (size_t i = 0; i < COUNT_OF(text_offsets); i++)
        buffer_add_string(&bytes, *text_of(upload_attempt, i));
    buffer_add_u64(&bytes, upload_attempt->timeout_ns);
    return send_with_credentials(fd, &bytes, &upload_attempt->credentials);
}

struct error *upload_attempt_read(int fd, struct buffer *bytes,
                                  struct upload_attempt *upload_attempt)
{
    struct cursor cursor = load(fd, bytes);
    uint32_t version = cursor_u32(&cursor), provider_size = cursor_u32(&cursor);
    upload_attempt->provider = provider_size ? cursor_bytes(&cursor, provider_size) : NULL;
    for (size_t i = 0; i < COUNT_OF(text_offsets); i++)
        *text_of(upload_attempt, i) = cursor_string(&cursor);
    upload_attempt->timeout_ns = cursor_u64(&cursor);
    if (version != UPLOAD_ATTEMPT_VERSION ||
        (provider_size && provider_size != sizeof(struct s3_provider)) ||
        !take_credentials(&cursor, &upload_attempt->credentials))
        return error_new(ERROR_USAGE, "this program is run by pmdaflamegraph(1) of the same "
                                      "release, not by hand");
    return NULL;
}

struct error *upload_attempt_report(int fd, const struct error *failure,
                                    const struct s3_credentials *role)
{
    AUTO(buffer_release) struct buffer bytes = { 0 };
    buffer_add_u32(&bytes, failure ? failure->kind : NO_FAILURE);
    buffer_add_string(&bytes, failure ? failure->message : "");
    return send_with_credentials(fd, &bytes, role);
}

struct error *upload_attempt_read_report(int fd, struct s3_credentials *role)
{
    AUTO(buffer_release) struct buffer bytes = { 0 };
    struct cursor cursor = load(fd, &bytes);
    uint32_t kind = cursor_u32(&cursor);
    const char *message = cursor_string(&cursor);
    if (kind > NO_FAILURE || (kind < NO_FAILURE && !*message) || !take_credentials(&cursor, role))
        return error_new(UPLOAD_DELAYED, "the uploader left no report: see the agent's log");
    return kind == NO_FAILURE ? NULL : error_new(kind, "%.2048s", message);
}
