/* Java, and the other languages of OpenJDK's virtual machine. Its frames lie on the thread's own
 * stack, so the sample's copy is walked and threads are held only if the VM has virtual ones. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime hotspot_runtime;

/* The name of the Klass at that address, as Java's source has it, or "". `state` is the runtime's.
 */
void hotspot_class_name(const void *state, uint64_t class, char *out, size_t size);
