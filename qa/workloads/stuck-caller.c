/* stuck-caller FIFO [FILE]: a client of pmcd that calls itself pmlogger, which makes the agent look
 * at its program. When a line comes from the FIFO, it fetches a metric and prints "answered".
 *
 * With a FILE, its child does that on its connection, while it runs sleep(1) itself. An exec closes
 * the file, and holds the lock that /proc/PID/stat needs until the file system has answered. */
#include <fcntl.h>
#include <pcp/pmapi.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    const char *name = "flamegraph.agent.version";
    pmID pmid;
    pmResult *result;
    char line;
    prctl(PR_SET_NAME, "pmlogger");
    mlockall(MCL_CURRENT);
    if (argc < 2 || pmNewContext(PM_CONTEXT_HOST, "local:") < 0 ||
        pmLookupName(1, &name, &pmid) < 0)
        return 1;
    pid_t child = argc > 2 ? fork() : 0;
    if (child && open(argv[2], O_RDONLY | O_CLOEXEC) < 0)
        return 1;
    /* Each of the two takes one byte. */
    if (read(open(argv[1], O_RDONLY), &line, 1) != 1)
        return 1;
    if (child)
        execlp("sleep", "sleep", "600", NULL);
    usleep(argc > 2 ? 200000 : 0);
    bool answered = pmFetch(1, &pmid, &result) >= 0 && result->vset[0]->numval == 1;
    puts(answered ? "answered" : "failed");
    return !answered;
}
