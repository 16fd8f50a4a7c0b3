#include "os/packet.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(PACKET_MAX_FDS * sizeof(int))];
};

void packet_fds_close(struct packet_fds *fds)
{
    while (fds->count)
        close(fds->items[--fds->count]);
}

bool packet_send(int socket, const void *bytes, size_t size, const struct packet_fds *fds)
{
    union control control = { .bytes = { 0 } };
    struct iovec body = { (void *)bytes, size };
    struct msghdr message = { .msg_iov = &body, .msg_iovlen = 1 };
    if (fds && fds->count) {
        control.header.cmsg_len = CMSG_LEN(fds->count * sizeof(int));
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&control.header), fds->items, fds->count * sizeof(int));
        message.msg_control = &control;
        message.msg_controllen = CMSG_SPACE(fds->count * sizeof(int));
    }
    return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

ssize_t packet_receive(int socket, void *bytes, size_t size, struct packet_fds *fds)
{
    union control control;
    struct iovec body = { bytes, size };
    struct msghdr message = { .msg_iov = &body,
                              .msg_iovlen = 1,
                              .msg_control = &control,
                              .msg_controllen = sizeof(control) };
    ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));
    bool has_fds = got >= 0 && message.msg_controllen && control.header.cmsg_type == SCM_RIGHTS;
    fds->count = has_fds ? (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int) : 0;
    memcpy(fds->items, CMSG_DATA(&control.header), fds->count * sizeof(int));
    if (got > 0 && !(message.msg_flags & (MSG_TRUNC | MSG_CTRUNC)))
        return got;
    packet_fds_close(fds);
    errno = got <= 0 ? EPIPE : message.msg_flags & MSG_TRUNC ? EMSGSIZE : EMFILE;
    return -1;
}
