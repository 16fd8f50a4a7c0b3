/* Naming an address in a process's data. */
#pragma once

#include "base/buffer.h"
#include "process/process.h"

/* Appends "accounts", or "accounts+0x40", if a symbol of one of its files covers the address. It
 * goes through that file's symbols, so ask once for each address. */
bool process_variable_name(struct process *process, uint64_t address, struct buffer *out);
