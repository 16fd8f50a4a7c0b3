/* The agent's end of flamegraph-publisher (store/publication.h). Nothing here waits for it. */
#pragma once

#include "collector/message.h"
#include "context/agent_context.h"
#include "loop/child.h"

struct publisher_process;

/* Never fails: what goes wrong comes out of publisher_process_finish(). */
struct publisher_process *publisher_process_start(const struct agent_context *context,
                                                  const struct summary *job);

/* A publisher that is still at work goes on by itself. */
void publisher_process_free(struct publisher_process *publisher);

void publisher_process_send(struct publisher_process *publisher, const void *messages, size_t size);
void publisher_process_send_message(struct publisher_process *publisher,
                                    const struct message *message);

bool publisher_process_has_unsent(const struct publisher_process *publisher);

/* Whether so much is unsent that the collector has to wait. */
bool publisher_process_is_behind(const struct publisher_process *publisher);

/* Leaves the summary where the publisher finds it, should the agent die. */
void publisher_process_update(struct publisher_process *publisher, const struct summary *job);

/* Ends the stream, once all is sent. The summary is that of the ended job. */
void publisher_process_end(struct publisher_process *publisher, const struct summary *job);

/* Sends what can be sent, and kills a publisher that hangs. Returns whether it has ended. */
bool publisher_process_tend(struct publisher_process *publisher, uint64_t now_ns,
                            struct wakeup *wakeup);

/* Once it has ended: makes the summary say what became of the job's files. */
void publisher_process_finish(struct publisher_process *publisher, struct summary *job);

/* Has the summary put among the context's `failed_jobs`. */
void publisher_process_remember(const struct agent_context *context, const struct summary *job);

/* Has the files of these jobs removed. The list ends with NULL. */
void publisher_process_remove(const struct agent_context *context, const struct store *store,
                              const char *const *ids);
