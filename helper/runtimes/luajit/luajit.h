#pragma once

#include "runtimes/runtime.h"

extern const struct runtime luajit_runtime;
