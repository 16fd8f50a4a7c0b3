#pragma once

#include <signal.h>

/* How a child ended, as waitid() told it, in words: "was killed by signal 9 (Killed)". The caller
 * frees them. */
char *ending_describe(const siginfo_t *ending);
