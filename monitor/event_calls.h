/* Opening perf events. */
#pragma once

#include "monitor.h"

/* Stops at the first CPU that refuses, and fails only if that is the first of all. */
call_answerer event_open_each;

/* Whether the job may see the kernel's addresses and names. */
bool event_may_show_kernel(const struct exchange *exchange);
