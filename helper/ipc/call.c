#include "ipc/call.h"

#include <errno.h>
#include <pthread.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union descriptor_space {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

struct reply call_receive_reply(int socket)
{
    struct reply reply = { .fd = -1 };
    union descriptor_space control;
    struct iovec body = { &reply.number, sizeof(reply.number) };
    struct msghdr message = { .msg_iov = &body,
                              .msg_iovlen = 1,
                              .msg_control = &control,
                              .msg_controllen = sizeof(control) };
    if (TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC)) != sizeof(reply.number))
        reply.number = -EPIPE;
    else if (message.msg_flags & MSG_CTRUNC)
        reply.number = -EMFILE;
    else if (message.msg_controllen)
        memcpy(&reply.fd, CMSG_DATA(&control.header), sizeof(reply.fd));
    return reply;
}

struct reply call_make(int socket, enum call_type type, uint32_t subject, uint64_t detail,
                       const char *path)
{
    static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
    struct call call;
    size_t path_size = path ? strlen(path) + 1 : 1;
    if (path_size > sizeof(call.path))
        return (struct reply){ -ENAMETOOLONG, -1 };
    call.type = type;
    call.subject = subject;
    call.detail = detail;
    memcpy(call.path, path ? path : "", path_size);

    struct reply reply = { -EPIPE, -1 };
    size_t size = offsetof(struct call, path) + path_size;
    pthread_mutex_lock(&one_at_a_time);
    if (TEMP_FAILURE_RETRY(send(socket, &call, size, MSG_NOSIGNAL)) > 0)
        reply = call_receive_reply(socket);
    pthread_mutex_unlock(&one_at_a_time);
    return reply;
}

bool call_receive(int socket, struct call *call)
{
    ssize_t size = recv(socket, call, sizeof(*call), MSG_DONTWAIT | MSG_TRUNC);
    ssize_t path_size = size - (ssize_t)offsetof(struct call, path);
    return path_size > 0 && path_size <= PATH_MAX && call->path[path_size - 1] == '\0' &&
           call->type < CALL_COUNT;
}

bool call_answer(int socket, struct reply reply)
{
    union descriptor_space control = { .bytes = { 0 } };
    struct iovec body = { &reply.number, sizeof(reply.number) };
    struct msghdr message = { .msg_iov = &body, .msg_iovlen = 1 };
    if (reply.fd >= 0) {
        control.header.cmsg_len = CMSG_LEN(sizeof(int));
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&control.header), &reply.fd, sizeof(reply.fd));
        message.msg_control = &control;
        message.msg_controllen = sizeof(control);
    }
    bool sent = sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
    if (reply.fd >= 0)
        close(reply.fd);
    return sent;
}
