/* Finding the variables that a stripped Ruby hides, by what they point to. */
#pragma once

#include "runtimes/runtime.h"

/* The address of the first variable in the target's file whose value fits, or 0. Only pointers to
 * memory outside that file are tried. *hint keeps where it was in the last process, which most
 * likely had the same file. */
uint64_t ruby_variable_search(const struct runtime_target *target,
                              bool (*fits)(void *context, struct remote *memory, uint64_t value),
                              void *context, uint64_t *hint);
