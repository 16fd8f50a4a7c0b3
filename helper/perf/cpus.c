#include "perf/cpus.h"

#include "base/file.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/param.h>

#define CPU_DIR "/sys/devices/system/cpu/"

enum {
    MAX_CPUS = 8192, /* the largest NR_CPUS */
    LIST_BYTES = 4096,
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

/* One more than the highest number in it. */
static int end_of(const char *list)
{
    long highest = -1;
    for (char *end; isdigit((unsigned char)*list); list = end + !!*end) {
        long number = strtol(list, &end, 10);
        highest = MAX(highest, number);
    }
    return (int)MIN(highest, MAX_CPUS - 1) + 1;
}

bool cpus_text_has_others(const char *list, const cpu_list *cpus)
{
    size_t named = 0;
    for (int number = 0, end = end_of(list); number < end; number++)
        named += cpus_text_has(list, number);
    ARRAY_EACH (cpu, cpus)
        named -= cpus_text_has(list, cpu->number);
    return named;
}

char *cpus_online_text(void)
{
    char online[LIST_BYTES];
    file_read_text(AT_FDCWD, CPU_DIR "online", online, sizeof(online));
    return xstrdup(online);
}

size_t cpus_count_online(const cpu_list *cpus)
{
    size_t count = 0;
    ARRAY_EACH (cpu, cpus)
        count += !cpu->offline;
    return count;
}

/* Only the PMUs of cores have a file "cpus", and it names them all if they are of one kind. */
void cpus_find_pmus(cpu_list *cpus, const char *directory)
{
    AUTO(closedir) DIR *pmus = opendir(directory);
    size_t kinds = 0;
    for (const struct dirent *entry; pmus && (entry = readdir(pmus));) {
        AUTO(free) char *list_path = xasprintf("%s/%s/cpus", directory, entry->d_name);
        AUTO(free) char *type_path = xasprintf("%s/%s/type", directory, entry->d_name);
        char list[LIST_BYTES];
        if (!file_read_text(AT_FDCWD, list_path, list, sizeof(list)))
            continue;
        kinds++;
        uint32_t type = file_read_number(type_path, 0);
        ARRAY_EACH (cpu, cpus)
            cpu->pmu = cpus_text_has(list, cpu->number) ? type : cpu->pmu;
    }
    ARRAY_EACH (cpu, cpus)
        cpu->pmu = kinds > 1 ? cpu->pmu : 0;
}

struct error *cpus_present(cpu_list *cpus)
{
    char present[LIST_BYTES], isolated[LIST_BYTES], tickless[LIST_BYTES];
    AUTO(free) char *online = cpus_online_text();
    if (!*online)
        return error_errno("cannot list the CPUs; /sys must be mounted");
    file_read_text(AT_FDCWD, CPU_DIR "present", present, sizeof(present));
    file_read_text(AT_FDCWD, CPU_DIR "isolated", isolated, sizeof(isolated));
    file_read_text(AT_FDCWD, CPU_DIR "nohz_full", tickless, sizeof(tickless));
    for (int number = 0, end = MAX(end_of(online), end_of(present)); number < end; number++)
        if (cpus_text_has(online, number) || cpus_text_has(present, number))
            *ARRAY_PUSH(cpus) =
                (struct cpu){ number,
                              cpus_text_has(isolated, number) || cpus_text_has(tickless, number),
                              .offline = !cpus_text_has(online, number) };
    cpus_find_pmus(cpus, CPUS_PMU_DIR);
    return NULL;
}
