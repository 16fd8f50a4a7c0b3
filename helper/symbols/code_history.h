/* Named ranges of generated code, in the order of their making. Addresses get used again, so ranges
 * overlap. Past a million ranges or 64 MB of names, the older half is forgotten. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct code_range {
    uint64_t start, size;
    uint64_t time_ns; /* 0 if unknown */
};

struct code_history;

struct code_history *code_history_new(void);
void code_history_free(struct code_history *history);

/* Ignores a range that is empty, nameless or of 4 GB and more. `name` may be one of our own. */
void code_history_add(struct code_history *history, struct code_range range, const char *name,
                      size_t length);

/* The latest range that held `address` by `time_ns`, else the first one since, as code may run
 * before it is announced; else NULL. The string lasts until the next addition. */
const char *code_history_find(const struct code_history *history, uint64_t address,
                              uint64_t time_ns);
