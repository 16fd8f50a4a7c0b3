#include "os/ending.h"

#include "base/memory.h"

#include <string.h>

char *ending_describe(const siginfo_t *ending)
{
    int status = ending->si_status;
    if (ending->si_code != CLD_EXITED)
        return xasprintf("was killed by signal %d (%s)", status, strsignal(status));
    return status == EXIT_NO_MEMORY ? xstrdup("ran out of memory")
                                    : xasprintf("exited with status %d", status);
}
