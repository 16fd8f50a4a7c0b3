/* Makes a job's event records, as metrics/records.h describes them. */
#pragma once

#include "collector/message.h"
#include "event_log.h"

/* Counts the record in the job's `records`. */
void announce_stack(struct event_log *log, struct summary *job, const struct message *message);

/* Returns the record's size. */
size_t announce_origin(struct event_log *log, const struct summary *job,
                       const struct message *message);

void announce_start(struct event_log *log, const struct summary *job, const char *title);
void announce_end(struct event_log *log, const struct summary *job, const char *title,
                  const char *url);
