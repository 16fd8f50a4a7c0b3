/* Calls that act on a collector's own processes, which run as two users. */
#pragma once

#include "monitor.h"

call_answerer collector_schedule, collector_kill_worker;
