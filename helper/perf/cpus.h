#pragma once

#include "base/error.h"
#include "base/memory.h"

#include <stdbool.h>
#include <stdint.h>

#define CPUS_PMU_DIR "/sys/bus/event_source/devices"

struct cpu {
    int number;
    bool isolated; /* set aside for work that must not be disturbed */
    bool offline;  /* when it was listed */
    uint32_t pmu;  /* the type of its counters, if the machine has several kinds of core; else 0 */
};

typedef ARRAY(struct cpu) cpu_list;

/* Also those that are offline, since they may come back while a job runs. */
struct error *cpus_present(cpu_list *cpus);

size_t cpus_count_online(const cpu_list *cpus);

/* Sets each one's `pmu`, from a directory laid out like CPUS_PMU_DIR. */
void cpus_find_pmus(cpu_list *cpus, const char *directory);

/* The kernel's list of those that are online now, or "". The caller frees it. */
char *cpus_online_text(void);

/* Whether that list names a CPU that `cpus` lacks. */
bool cpus_text_has_others(const char *list, const cpu_list *cpus);

/* Whether a list such as "0-3,8" holds `number`. */
bool cpus_text_has(const char *list, int number);
