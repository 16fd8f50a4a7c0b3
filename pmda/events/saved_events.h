/* The event records that an exiting agent leaves for the next one, so that pmlogger gets them after
 * a restart. All are kept, fetched or not: the agent cannot know which loggers there will be, and
 * replay drops repeats. They do not age while no agent runs.
 *
 * Only the agent's user can read the file. It has the string "flamegraph events" with its NUL, the
 * version as a varint, and then entries. Each is a varint size, so many bytes, and their CRC-32 as
 * a varint. Those bytes are the log's number and then a struct event_run: the owner with its NUL,
 * `life_ns` and `size` as varints, and `bytes`. */
#pragma once

#include "events/event_log.h"

enum {
    SAVED_EVENTS_LOGS = 3
};

struct saved_events {
    struct event_log *logs[SAVED_EVENTS_LOGS]; /* samples, jobs and blocks, as the file has them */
};

/* Adds the records of the file's bytes, up to any damage. That there are none is no error. */
struct error *saved_events_parse(const struct saved_events *saved, const struct buffer *bytes);

/* Adds nothing if the logs are empty. */
void saved_events_format(const struct saved_events *saved, struct buffer *file);
