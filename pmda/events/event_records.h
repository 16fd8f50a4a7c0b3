/* Makes a job's event records, as metrics/records.h describes them. */
#pragma once

#include "blocks/ring.h"
#include "events/event_log.h"

void announce_block(struct event_log *log, const struct kept_block *block);

/* As the last of the job's `records`. Returns the record's size. */
size_t announce_stack(struct event_log *log, const struct summary *job,
                      const struct message *message);

/* Returns the record's size. */
size_t announce_origin(struct event_log *log, const struct summary *job,
                       const struct message *message);

void announce_latency(struct event_log *log, const struct summary *job,
                      const struct message *message);
void announce_start(struct event_log *log, const struct summary *job, const char *title);
void announce_end(struct event_log *log, const struct summary *job, const char *title,
                  const char *url);
void announce_upload(struct event_log *log, const struct summary *job, const char *url);
