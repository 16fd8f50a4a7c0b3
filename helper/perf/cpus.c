#include "perf/cpus.h"

#include "base/file.h"

#include <ctype.h>
#include <fcntl.h>

enum {
    MAX_CPUS = 8192 /* the largest NR_CPUS */
};

bool cpus_text_has(const char *list, int number)
{
    for (char *end; isdigit((unsigned char)*list); list = end + (*end == ',')) {
        long first = strtol(list, &end, 10);
        long last = *end == '-' ? strtol(end + 1, &end, 10) : first;
        if (number >= first && number <= last)
            return true;
    }
    return false;
}

struct error *cpus_online(cpu_list *cpus)
{
    char online[4096], isolated[4096], tickless[4096];
    if (!file_read_text(AT_FDCWD, "/sys/devices/system/cpu/online", online, sizeof(online)))
        return error_errno("cannot list the CPUs; /sys must be mounted");
    file_read_text(AT_FDCWD, "/sys/devices/system/cpu/isolated", isolated, sizeof(isolated));
    file_read_text(AT_FDCWD, "/sys/devices/system/cpu/nohz_full", tickless, sizeof(tickless));
    for (int number = 0; number < MAX_CPUS; number++)
        if (cpus_text_has(online, number))
            *ARRAY_PUSH(cpus) = (struct cpu){ number, cpus_text_has(isolated, number) ||
                                                          cpus_text_has(tickless, number) };
    return NULL;
}
