/* The collector's standard output, to which the worker writes, or the sampler when there is none.
 */
#pragma once

#include "collector/message.h"

/* Buffers a message. */
void output_add(const struct message *message);

/* Buffers a NOTE or a PLAN. */
__attribute__((format(printf, 2, 3))) void output_text(enum message_type type, const char *format,
                                                       ...);

/* Writes what is buffered. If nobody reads any more, the process ends. */
void output_flush(void);

/* Writes FAILED, and frees `err`. */
void output_failure(struct error *err);

/* Likewise unless `err` is NULL, and returns the status to exit with. */
int output_exit_status(struct error *err);
