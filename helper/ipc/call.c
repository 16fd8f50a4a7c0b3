#include "ipc/call.h"

#include "base/cleanup.h"
#include "os/packet.h"

#include <errno.h>
#include <pthread.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

struct reply call_receive_reply(int socket)
{
    struct packet_fds fds;
    int number;
    ssize_t size = packet_receive(socket, &number, sizeof(number), &fds);
    if (size == sizeof(number) && fds.count <= 1)
        return (struct reply){ number, fds.count ? fds.items[0] : -1 };
    packet_fds_close(&fds);
    return (struct reply){ size < 0 && errno == EMFILE ? -EMFILE : -EPIPE, -1 };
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
    AUTO(close) int fd = reply.fd;
    return packet_send(socket, &reply.number, sizeof(reply.number),
                       &(struct packet_fds){ fd >= 0, { fd } });
}
