#pragma once

#include "runtimes/runtime.h"

extern const struct runtime go_runtime;
