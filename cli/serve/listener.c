#include "serve/listener.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>

enum {
    MAX_PEM_BYTES = 1 << 20
};

void listener_release(struct listener *listener)
{
    buffer_release(&listener->certificate);
    buffer_release(&listener->key);
}

struct error *listener_set_address(struct listener *listener, const char *text, unsigned port)
{
    const char *colon = strrchr(text, ':');
    bool has_port = colon && (*text == '[' ? colon[-1] == ']' : colon == strchr(text, ':'));
    AUTO(free) char *host = xstrndup(text, has_port ? (size_t)(colon - text) : strlen(text));
    bool has_brackets = *host == '[' && text_ends_with(host, "]");
    if (has_brackets)
        *strrchr(host, ']') = '\0';
    uint64_t number = port;
    if (!host[has_brackets] ||
        (has_port && (!text_to_u64(colon + 1, &number) || number > UINT16_MAX)))
        return error_new(ERROR_USAGE, "--listen needs an address, such as 0.0.0.0, [::]:24380 or a "
                                      "name of this host");
    AUTO(free) char *service = xasprintf("%u", (unsigned)number);
    struct addrinfo *found;
    int status = getaddrinfo(host + has_brackets, service,
                             &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found);
    if (status)
        return error_new(ERROR_USAGE, "cannot listen on %.100s: %s", text, gai_strerror(status));
    memcpy(&listener->address, found->ai_addr, listener->address_size = found->ai_addrlen);
    freeaddrinfo(found);
    return NULL;
}

static struct error *read_pem(const char *path, const char *mark, const char *what,
                              struct buffer *text)
{
    TRY(file_read(AT_FDCWD, path, MAX_PEM_BYTES, text));
    return strstr(buffer_text(text), mark)
               ? NULL
               : error_new(ERROR_MALFORMED, "%s holds no %s in PEM form", path, what);
}

struct error *listener_load_tls(struct listener *listener, const char *certificate_path,
                                const char *key_path)
{
    TRY(read_pem(certificate_path, "CERTIFICATE-----", "certificate", &listener->certificate));
    return read_pem(key_path, "PRIVATE KEY-----", "private key", &listener->key);
}

bool listener_is_on_loopback(const struct listener *listener)
{
    const void *address = &listener->address;
    if (listener->address.ss_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

struct error *listener_open(struct listener *listener, int *out)
{
    struct sockaddr *address = (struct sockaddr *)&listener->address;
    AUTO(close) int fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
        bind(fd, address, listener->address_size) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, address, &listener->address_size) < 0) {
        /* The port is at the same place in both families. */
        unsigned port = ntohs(((struct sockaddr_in *)address)->sin_port);
        return error_new(ERROR_FAILED, "cannot listen on port %u: %s; choose another %s", port,
                         strerror(errno),
                         errno == EADDRNOTAVAIL ? "address with --listen" : "with --port");
    }
    *out = take_fd(&fd);
    return NULL;
}

char *listener_url(const struct listener *listener)
{
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getnameinfo((const struct sockaddr *)&listener->address, listener->address_size, host,
                sizeof(host), port, sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV);
    if (text_equal(host, "0.0.0.0") || text_equal(host, "::"))
        gethostname(host, sizeof(host) - 1);
    return xasprintf(strchr(host, ':') ? "http%s://[%s]:%s/" : "http%s://%s:%s/",
                     listener->key.size ? "s" : "", host, port);
}
