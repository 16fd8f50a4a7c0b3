/* The agent's end of flamegraph-publisher (store/publication.h). Nothing here waits for it. */
#pragma once

#include "loop/child.h"
#include "collector/message.h"
#include "context/agent_context.h"

struct publishing;

/* Never fails: what goes wrong comes out of publishing_finish(). */
struct publishing *publishing_start(const struct site *site, const struct summary *job);

/* A publisher that is still at work goes on by itself. */
void publishing_free(struct publishing *publishing);

void publishing_send(struct publishing *publishing, const void *messages, size_t size);
void publishing_send_message(struct publishing *publishing, const struct message *message);

bool publishing_has_unsent(const struct publishing *publishing);

/* Whether so much is unsent that the collector has to wait. */
bool publishing_is_behind(const struct publishing *publishing);

/* Leaves the summary where the publisher finds it, should the agent die. */
void publishing_update(struct publishing *publishing, const struct summary *job);

/* Ends the stream, once all is sent. The summary is that of the ended job. */
void publishing_end(struct publishing *publishing, const struct summary *job);

/* Sends what can be sent, and kills a publisher that hangs. Returns whether it has ended. */
bool publishing_tend(struct publishing *publishing, uint64_t now_ns, struct wakeup *wakeup);

/* Once it has ended: makes the summary say what became of the job's files. */
void publishing_finish(struct publishing *publishing, struct summary *job);

/* Has the files of these jobs removed. The list ends with NULL. */
void publishing_remove(const struct site *site, const char *const *ids);
