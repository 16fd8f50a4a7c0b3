/* The agent's end of a collector: runs it, checks what it sends, and ends it if it hangs. */
#pragma once

#include "loop/child.h"
#include "collector/arguments.h"
#include "collector/message.h"
#include "context/agent_context.h"

#define STOPPED_EARLY_REASON "it was stopped before sampling had begun"

struct collecting;

/* Adds the configuration's settings to `arguments`. */
struct error *collecting_start(const struct site *site, const struct request *request,
                               struct collector_arguments arguments, struct collecting **out);

/* A collector that has sent its last message gets time to exit; any other is killed. */
void collecting_free(struct collecting *collecting);

/* Asks it to finish with what it has. */
void collecting_stop(struct collecting *collecting);

/* Reads once, without waiting. */
void collecting_read(struct collecting *collecting, uint64_t now_ns);

/* Takes the next message that has been read, with its `bytes`, both valid until the next read; or
 * leaves `bytes` empty. Messages come in a valid order. A collector that died, hung or sent
 * nonsense is an error, and so is FAILED. No call may follow an error or FINISHED. */
struct error *collecting_next(struct collecting *collecting, uint64_t now_ns,
                              struct message *message, struct cursor *bytes);

void collecting_watch(const struct collecting *collecting, struct wakeup *wakeup);

/* The percentage of the requested time that has passed, short of 100. */
unsigned collecting_progress(const struct collecting *collecting, uint64_t now_ns);
