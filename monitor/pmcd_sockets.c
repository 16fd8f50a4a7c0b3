#include "pmcd_sockets.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum {
    /* The kernel doubles both, for its own overhead. */
    MOST_BYTES = 64 << 20,
    /* A TCP socket that is given a size stops growing by itself, as it would up to this. */
    LEAST_TCP_BYTES = 2 << 20,
};

static int pmcd = -1; /* a pidfd */
static DIR *pmcd_fds;

static bool has_pipe(DIR *fds, uint64_t inode)
{
    char link[32];
    for (const struct dirent *entry; fds && (entry = readdir(fds));) {
        ssize_t length = readlinkat(dirfd(fds), entry->d_name, link, sizeof(link) - 1);
        link[MAX(length, 0)] = '\0';
        if (text_starts_with(link, "pipe:[") &&
            strtoull(link + strlen("pipe:["), NULL, 10) == inode)
            return true;
    }
    return false;
}

/* It need not be the agent's parent, but it has the other end of the agent's pipe. */
static void find_pmcd(uint64_t pipe)
{
    glob_t found = { 0 };
    glob("/proc/[0-9]*/comm", GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; pmcd < 0 && i < found.gl_pathc; i++) {
        char name[COMM_BYTES + 1];
        if (!file_read_text(AT_FDCWD, found.gl_pathv[i], name, sizeof(name)) ||
            !text_equal(name, "pmcd"))
            continue;
        pid_t pid = (pid_t)strtol(found.gl_pathv[i] + strlen("/proc/"), NULL, 10);
        AUTO(free) char *path = xasprintf("/proc/%d/fd", pid);
        AUTO(close) int process = syscall(SYS_pidfd_open, pid, 0);
        AUTO(closedir) DIR *fds = opendir(path);
        if (has_pipe(fds, pipe)) {
            pmcd = take_fd(&process);
            pmcd_fds = take(&fds);
        }
    }
    globfree(&found);
}

static int option_of(int socket, int name)
{
    int value = -1;
    getsockopt(socket, SOL_SOCKET, name, &value, &(socklen_t){ sizeof(value) });
    return value;
}

/* pmcd does not tell an agent which TCP connection a request came on, so they all count. */
static bool is_to_client(int socket, pid_t client)
{
    struct ucred peer = { 0 };
    getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
    return option_of(socket, SO_TYPE) == SOCK_STREAM && !option_of(socket, SO_ACCEPTCONN) &&
           peer.pid == client;
}

static bool widen(int socket, int bytes)
{
    if (option_of(socket, SO_PROTOCOL) == IPPROTO_TCP) {
        bytes = MAX(bytes, LEAST_TCP_BYTES);
        setsockopt(socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){ 2 * MOST_BYTES }, sizeof(int));
    }
    if (option_of(socket, SO_SNDBUF) >= 2 * bytes ||
        setsockopt(socket, SOL_SOCKET, SO_SNDBUFFORCE, &bytes, sizeof(bytes)) == 0)
        return true;
    /* Without CAP_NET_ADMIN, the kernel would lower it to this limit. */
    return bytes <= file_read_number("/proc/sys/net/core/wmem_max", 0) &&
           setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &bytes, sizeof(bytes)) == 0;
}

struct error *pmcd_sockets_widen(struct exchange *exchange)
{
    static bool searched;
    if (!searched)
        find_pmcd(exchange->monitor->policy->pmcd_pipe);
    searched = true;
    errno = ESRCH;
    if (pmcd < 0)
        return error_errno("cannot reach pmcd's sockets");
    rewinddir(pmcd_fds);
    for (const struct dirent *entry; (entry = readdir(pmcd_fds));) {
        if (*entry->d_name == '.')
            continue;
        AUTO(close) int socket = syscall(SYS_pidfd_getfd, pmcd, strtol(entry->d_name, NULL, 10), 0);
        if (socket < 0 ? errno != EBADF
                       : is_to_client(socket, exchange->call->pid) &&
                             !widen(socket, (int)MIN(exchange->call->number, MOST_BYTES)))
            return error_errno("cannot enlarge the buffer of pmcd's socket");
    }
    return NULL;
}
