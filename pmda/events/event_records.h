/* Makes a job's event records, as metrics/records.h describes them. */
#pragma once

#include "blocks/ring.h"
#include "events/event_log.h"

void event_records_block(struct event_log *log, const struct kept_block *block);

/* As the last of the job's `records`. Returns the record's size. */
size_t event_records_stack(struct event_log *log, const struct summary *job,
                           const struct message *message);

/* Returns the record's size. */
size_t event_records_origin(struct event_log *log, const struct summary *job,
                            const struct message *message);

void event_records_latency(struct event_log *log, const struct summary *job,
                           const struct message *message);
void event_records_start(struct event_log *log, const struct summary *job, const char *title);
void event_records_end(struct event_log *log, const struct summary *job, const char *title,
                       const char *url);
void event_records_upload(struct event_log *log, const struct summary *job, const char *url);
