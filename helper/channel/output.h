/* The collector's standard output, to which the worker writes, or the broker when there is none. */
#pragma once

#include "collector/message.h"

/* Buffers a message. */
void output_add(const struct message *message);

/* Writes what is buffered. If nobody reads any more, the process ends. */
void output_flush(void);

/* Writes FAILED, and frees `err`. */
void output_failure(struct error *err);
