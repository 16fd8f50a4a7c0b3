/* Calls for what /proc shows of a process only to those who may trace it. */
#pragma once

#include "monitor.h"

call_answerer process_check_fully, process_open_file, process_read_file, process_open_root,
    process_name_program;
