/* The agent's end of a collector: runs it, checks what it sends, and ends it if it hangs. */
#pragma once

#include "collector/arguments.h"
#include "collector/message.h"
#include "context/agent_context.h"
#include "loop/child.h"

#define STOPPED_EARLY_REASON "it was stopped before sampling had begun"

struct collector_process;

/* Adds the configuration's settings to `arguments`. */
struct error *collector_process_start(const struct agent_context *shared,
                                      const struct request *request,
                                      struct collector_arguments arguments,
                                      struct collector_process **out);

/* A collector that has sent its last message gets time to exit; any other is killed. */
void collector_process_free(struct collector_process *collector);

/* Asks it to finish with what it has. */
void collector_process_stop(struct collector_process *collector);

/* Reads once, without waiting. */
void collector_process_read(struct collector_process *collector, uint64_t now_ns);

/* Takes the next message that has been read, with its `bytes`, both valid until the next read; or
 * leaves `bytes` empty. Messages come in a valid order. A collector that died, hung or sent
 * nonsense is an error, and so is FAILED. No call may follow an error or FINISHED. */
struct error *collector_process_next(struct collector_process *collector, uint64_t now_ns,
                                     struct message *message, struct cursor *bytes);

void collector_process_watch(const struct collector_process *collector, struct wakeup *wakeup);

/* The percentage of the requested time that has passed, short of 100. */
unsigned collector_process_progress(const struct collector_process *collector, uint64_t now_ns);
