/* Calls for targets' files. A sampler gets a file only if a process that it may read has it mapped,
 * or if the file holds code or the names of generated code. */
#pragma once

#include "monitor.h"

call_answerer file_locate_mapped, file_locate_path, file_reopen;
