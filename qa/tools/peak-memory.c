/* peak-memory PID: watches a process and its descendants until SIGTERM, then prints the highest sum
 * of the peak resident sizes of those that were alive together, in MB. Pages that they share count
 * once for each, so it errs on the high side. */
#include "base/file.h"

#include <fcntl.h>
#include <signal.h>

static long peak_kb(long pid)
{
    char path[64], text[4096];
    snprintf(path, sizeof(path), "/proc/%ld/status", pid);
    file_read_text(AT_FDCWD, path, text, sizeof(text));
    const char *peak = strstr(text, "VmHWM:");
    long sum = peak ? strtol(peak + strlen("VmHWM:"), NULL, 10) : 0;

    snprintf(path, sizeof(path), "/proc/%ld/task/%ld/children", pid, pid);
    file_read_text(AT_FDCWD, path, text, sizeof(text));
    char *rest = text;
    for (long child; (child = strtol(rest, &rest, 10));)
        sum += peak_kb(child);
    return sum;
}

int main(int argc, char **argv)
{
    if (argc != 2 || !peak_kb(strtol(argv[1], NULL, 10)) ||
        access("/proc/thread-self/children", R_OK) < 0) {
        fputs("usage: peak-memory PID, of a live process, on a kernel with CONFIG_PROC_CHILDREN\n",
              stderr);
        return 2;
    }
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTERM);
    sigprocmask(SIG_BLOCK, &stop, NULL);
    long highest = 0;
    do {
        long now = peak_kb(strtol(argv[1], NULL, 10));
        highest = now > highest ? now : highest;
    } while (sigtimedwait(&stop, NULL, &(struct timespec){ .tv_nsec = 2000000 }) < 0);
    printf("%.1f\n", highest * 1024 / 1e6);
    return 0;
}
