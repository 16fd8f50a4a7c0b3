/* For doctor: the methods that kind=alloc and kind=heap would use on a process. */
#pragma once

#include "memory/methods.h"
#include "runtimes/runtime.h"

/* Adds what one of its files tells. `memory` is its /proc/PID/mem, or -1. The facts borrow the
 * target's path. */
void memory_methods_learn(struct memory_facts *facts, struct runtime_target target, int memory);

void memory_methods_report(struct memory_facts facts);
