#include "role.h"

#include "base/file.h"
#include "host_services.h"
#include "sts.h"

#include <fcntl.h>

static struct error *read_token(const char *path, char *token, size_t size)
{
    AUTO(buffer_release) struct buffer text = { 0 };
    struct error *err = file_read(AT_FDCWD, path, 2 * size, &text)
                            ?: s3_copy_plain(token, size, buffer_text(&text), "token");
    if (!err)
        return NULL;
    bool is_closed = err->kind == ERROR_DENIED;
    err->kind = UPLOAD_REFUSED;
    return error_prefix(err, is_closed
                                 ? "a profile's token file is read without privilege, so give "
                                   "web_identity_token_file and role_arn under [s3] instead"
                                 : "check the profile's web_identity_token_file");
}

struct error *role_fetch(struct http *http, const struct upload_attempt *upload_attempt,
                         struct s3_credentials *out)
{
    const struct s3_provider *provider = upload_attempt->provider;
    struct s3_credentials held = provider->keys;
    const struct sts sts = { http, provider->sts_endpoint, upload_attempt->region };
    const struct s3_role *role = provider->roles;
    char token[S3_MAX_TOKEN_BYTES + 1];
    switch (provider->source) {
    case S3_SOURCE_KEYS:
        break;
    case S3_SOURCE_INSTANCE:
        TRY(host_service_ask_instance(http, provider->endpoint, &held));
        break;
    case S3_SOURCE_CONTAINER:
        TRY(host_service_ask_container(http, provider->endpoint, upload_attempt->token, &held));
        break;
    case S3_SOURCE_WEB_IDENTITY:
        if (*provider->token_file)
            TRY(read_token(provider->token_file, token, sizeof(token)));
        TRY(sts_assume_role(&sts, role++, *provider->token_file ? token : upload_attempt->token,
                            &held));
        break;
    }
    for (; role < provider->roles + provider->role_count; role++)
        TRY(sts_assume_role(&sts, role, NULL, &held));
    *out = held;
    return NULL;
}
