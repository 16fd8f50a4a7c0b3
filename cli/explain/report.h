/* What the reports of `timeline` and `why` have in common. */
#pragma once

#include "explain/activity_reader.h"

#include "analysis/attribution.h"
#include "base/json.h"

/* What a weight per second is a number of, such as "CPUs". */
const char *report_unit(const struct archived_activity *read);

/* A weight per second as such a number. */
double report_rate(const struct archived_activity *read, double weight_per_second);
void report_add_rate(struct buffer *out, const struct archived_activity *read,
                     double weight_per_second);

/* "flush (log.py:12) in python3", or only the process. It is not yet safe for a terminal. */
void report_add_function(struct buffer *out, const struct activity *activity, item_id function);

/* The call path as a line, shortened to the frames around the function; nothing if it
 * says no more than the process. Likewise. */
void report_add_path(struct buffer *out, const struct activity *activity,
                     const struct attribution *attribution);

/* A line of a report, made safe. */
__attribute__((format(printf, 2, 3))) void report_line(struct buffer *out, const char *format, ...);

/* These take any bytes, and give values that the caller owns. A number that is not finite is null.
 */
json_t *report_json_text(const char *text);
json_t *report_json_time(uint64_t wall_ns);
json_t *report_json_number(double number);
json_t *report_json_notes(const struct archived_activity *read);

/* An object with function, file, process and path, all null if there is no function. */
json_t *report_json_attribution(const struct activity *activity,
                                const struct attribution *attribution);

/* Appends it, with a line break, and frees it. */
void report_add_json(struct buffer *out, json_t *value);
