/* Makes a job's event records, as metrics/records.h describes them. */
#pragma once

#include "blocks/ring.h"
#include "collector/message.h"
#include "events/event_log.h"

void event_records_block(struct event_log *log, const struct kept_block *block);

/* A record of event.samples for each thread, second and shown stack of `block`, which is `packed`
 * decoded. They count among the job's `records`. Returns their size. */
size_t event_records_stacks(struct event_log *log, struct summary *job, const struct block *block,
                            struct cursor packed);

/* Returns the record's size. */
size_t event_records_origin(struct event_log *log, const struct summary *job,
                            const struct frame *frame);

void event_records_latency(struct event_log *log, const struct summary *job,
                           const struct message *message);
void event_records_start(struct event_log *log, const struct summary *job, const char *title);
void event_records_end(struct event_log *log, const struct summary *job, const char *title,
                       const char *url);
void event_records_upload(struct event_log *log, const struct summary *job, const char *url);
