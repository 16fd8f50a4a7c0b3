#include "serve/guard.h"

#include "base/memory.h"
#include "base/text.h"

#include <sys/random.h>

enum {
    RANDOM_BYTES = 16,
    MIN_TOKEN_LENGTH = 16,
    MAX_TOKEN_LENGTH = 1024,
};

struct error *guard_make_token(char **token)
{
    unsigned char random[RANDOM_BYTES];
    if (getentropy(random, sizeof(random)) < 0)
        return error_errno("cannot make a token");
    struct buffer text = { 0 };
    for (size_t i = 0; i < sizeof(random); i++)
        buffer_printf(&text, "%02x", random[i]);
    *token = buffer_take_text(&text);
    return NULL;
}

struct error *guard_check_token_form(const char *token)
{
    size_t length = 0;
    while (token[length] > ' ' && token[length] <= '~')
        length++;
    if (token[length] || length < MIN_TOKEN_LENGTH || length > MAX_TOKEN_LENGTH)
        return error_new(ERROR_MALFORMED,
                         "a token needs %d to %d ASCII characters and no blank: make one with "
                         "'openssl rand -hex 16'",
                         MIN_TOKEN_LENGTH, MAX_TOKEN_LENGTH);
    return NULL;
}

bool guard_has_token(const char *authorization, const char *token)
{
    static const char scheme[] = "Bearer ";
    return authorization && strncasecmp(authorization, scheme, strlen(scheme)) == 0 &&
           text_is_secret(token, authorization + strlen(scheme));
}

bool guard_is_loopback(const char *host)
{
    static const char *const names[] = { "127.0.0.1", "localhost", "[::1]" };
    for (size_t i = 0; host && i < COUNT_OF(names); i++) {
        size_t length = strlen(names[i]);
        uint64_t port;
        if (strncasecmp(host, names[i], length) == 0 &&
            (!host[length] || (host[length] == ':' && text_to_u64(host + length + 1, &port))))
            return true;
    }
    return false;
}

bool guard_is_own_site(const char *scheme, const char *host, const char *origin,
                       const char *fetch_site)
{
    AUTO(free) char *own = xasprintf("%s://%s", scheme, host);
    return (!origin || strcasecmp(origin, own) == 0) &&
           (!fetch_site || text_equal(fetch_site, "same-origin") || text_equal(fetch_site, "none"));
}
