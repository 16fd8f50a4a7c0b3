/* The runtimes that are recognised only so that a profile can say that it lacks their frames. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime erlang_runtime, guile_runtime, mono_runtime, pypy_runtime, r_runtime,
    tcl_runtime;
