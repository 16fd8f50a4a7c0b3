/* Calls for the few files of the host that only root can read. None is parsed here. */
#pragma once

#include "monitor.h"

call_answerer state_read_configured, state_read_containers, state_open_kernel, state_keep_kernel;
