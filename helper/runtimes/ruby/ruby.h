/* CRuby. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime ruby_runtime;
