/* No language's runtime, but it too has frames outside a sample's copy: a signal handler that runs
 * on an alternate stack. A process gets it once one of its samples has needed it. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime signal_stack_runtime;
