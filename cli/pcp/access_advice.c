#include "pcp/access_advice.h"

#include "base/buffer.h"

#include <netdb.h>
#include <pcp/pmapi.h>

#define INDENT "    "

/* Our end of the connection to pmcd. libpcp does not give out its socket, but it is the only one
 * to the network that a command has. */
static bool find_own_address(char *text, size_t size)
{
    for (int fd = STDERR_FILENO + 1; fd < FD_SETSIZE; fd++) {
        struct sockaddr_storage address = { 0 };
        struct sockaddr *any = (struct sockaddr *)&address;
        socklen_t length = sizeof(address);
        if (getpeername(fd, any, &length) < 0 ||
            (any->sa_family != AF_INET && any->sa_family != AF_INET6))
            continue;
        return getsockname(fd, any, &length) == 0 &&
               getnameinfo(any, length, text, size, NULL, 0, NI_NUMERICHOST) == 0;
    }
    return false;
}

static void add_grant(struct buffer *out, const char *grant)
{
    buffer_printf(out,
                  "Add these lines to %s/flamegraph/flamegraph.conf there:\n" INDENT
                  "[access]\n" INDENT "%s\n"
                  "Then run ./Install in %s/flamegraph there.\n",
                  pmGetConfig("PCP_SYSCONF_DIR"), grant, pmGetConfig("PCP_PMDAS_DIR"));
}

char *advice_for_caller(bool pmcd_refuses, bool needs_grant)
{
    struct buffer out = { 0 };
    char address[NI_MAXHOST];
    if (pmcd_refuses)
        buffer_printf(&out,
                      "Add this line to the [access] section at the end of %s there:\n" INDENT
                      "allow \"%s\" : fetch, store;\n"
                      "Then send that pmcd SIGHUP.\n",
                      pmGetConfig("PCP_PMCDCONF_PATH"),
                      find_own_address(address, sizeof(address)) ? address : "OUR.ADDRESS");
    if (needs_grant) {
        struct buffer grant = { 0 };
        buffer_printf(&grant, "profile = token:%s/flamegraph/fleet.token",
                      pmGetConfig("PCP_SYSCONF_DIR"));
        buffer_printf(&out,
                      "Make a token with 'head -c 24 /dev/urandom | base64', give it here with "
                      "--token-file,\nand copy it with mode 600 to %s there.\n",
                      strchr(buffer_text(&grant), '/'));
        add_grant(&out, buffer_text(&grant));
        buffer_release(&grant);
    }
    return buffer_take_text(&out);
}

char *advice_for_pmlogger(void)
{
    struct buffer out = { 0 };
    add_grant(&out, "read = everyone");
    buffer_add_text(&out, "That shows stacks to all who reach that pmcd: limit them under [access] "
                          "in its pmcd.conf.\n");
    return buffer_take_text(&out);
}
