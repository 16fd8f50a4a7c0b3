/* stuck-caller FIFO [FILE]: a client of pmcd that calls itself pmlogger, which makes the agent look
 * at its program. It prints "connected" once it needs its files no more. When a line comes from the
 * FIFO, it fetches a metric and prints "answered".
 *
 * With a FILE, its child does that on its connection, while its own address space is locked until
 * the file's system has answered. That blocks whoever reads its memory or command line in /proc. */
#include <fcntl.h>
#include <pcp/pmapi.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

/* Unlike a page fault, this keeps the lock while it waits. */
static void *read_through_proc(void *page)
{
    char byte;
    return (void *)pread(open("/proc/self/mem", O_RDONLY), &byte, 1, (off_t)page);
}

/* Later readers queue behind the writer. */
static void lock_address_space(void *page)
{
    pthread_t reader;
    pthread_create(&reader, NULL, read_through_proc, page);
    for (;; usleep(1000))
        munmap(mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
}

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
    void *page = child ? mmap(NULL, 1, PROT_READ, MAP_PRIVATE, open(argv[2], O_RDONLY), 0) : NULL;
    if (page == MAP_FAILED)
        return 1;
    if (child || argc == 2)
        dprintf(STDOUT_FILENO, "connected\n");
    /* Each of the two takes one byte. */
    if (read(open(argv[1], O_RDONLY), &line, 1) != 1)
        return 1;
    if (child)
        lock_address_space(page);
    usleep(argc > 2 ? 200000 : 0);
    bool answered = pmFetch(1, &pmid, &result) >= 0 && result->vset[0]->numval == 1;
    puts(answered ? "answered" : "failed");
    return !answered;
}
