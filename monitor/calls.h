/* The table of calls. */
#pragma once

#include "monitor.h"

/* Checks and answers a packet of `size` bytes. The descriptors of `given` stay the caller's. */
void calls_answer(struct monitor *monitor, const struct monitor_call *call, size_t size,
                  const struct packet_fds *given, struct monitor_reply *reply,
                  struct packet_fds *result);

/* Answers calls until the caller has gone, cleans up after it, and exits. */
__attribute__((noreturn)) void calls_serve(struct monitor *monitor);
