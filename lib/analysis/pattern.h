/* Limits on the regular expressions that users give. */
#pragma once

#include "base/error.h"

/* Refuses, as an ERROR_USAGE, an extended regular expression on which regcomp() or regexec() could
 * spend minutes or gigabytes. It takes linear time, and leaves errors of syntax to regcomp(). */
struct error *pattern_check_cost(const char *text);
