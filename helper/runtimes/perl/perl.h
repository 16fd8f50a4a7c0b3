/* Perl 5. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime perl_runtime;
