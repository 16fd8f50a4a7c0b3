/* PHP: the command, php-fpm, and the library that other servers load. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime php_runtime;
