/* Packets with descriptors, over a SOCK_SEQPACKET pair. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum {
    PACKET_MAX_FDS = 64
};

struct packet_fds {
    size_t count;
    int items[PACKET_MAX_FDS];
};

void packet_fds_close(struct packet_fds *fds);

/* Never waits. The descriptors stay open here; `fds` may be NULL. */
bool packet_send(int socket, const void *bytes, size_t size, const struct packet_fds *fds);

/* Waits for a packet and returns its size, or -1 with errno set: EPIPE if the sender has gone,
 * EMSGSIZE if it is too large, and EMFILE if there was no room for its descriptors. */
ssize_t packet_receive(int socket, void *bytes, size_t size, struct packet_fds *fds);
