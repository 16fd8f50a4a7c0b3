#pragma once

#include "base/error.h"
#include "base/memory.h"

#include <stdbool.h>

struct cpu {
    int number;
    bool isolated; /* set aside for work that must not be disturbed */
};

typedef ARRAY(struct cpu) cpu_list;

struct error *cpus_online(cpu_list *cpus);

/* Whether a list such as "0-3,8" holds `number`. */
bool cpus_text_has(const char *list, int number);
