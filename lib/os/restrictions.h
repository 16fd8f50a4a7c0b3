/* The security settings by which distributions differ, for messages that name the real cause. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define SELINUX_AGENTS_DOMAIN "pcp_pmcd_t"

/* Whether Yama is all that would keep a user from the memory of a process that is not their
 * descendant, as on Ubuntu. Its higher settings are an administrator's own choice. */
enum {
    YAMA_OFF,
    YAMA_DESCENDANTS,
    YAMA_ADMINISTRATORS,
    YAMA_NOBODY,
};
long restriction_yama(void);

/* Lockdown for integrity alone leaves tracefs open. */
bool restriction_locks_tracefs(void);

bool restriction_selinux_enforces(void);

/* Whether SELinux keeps the process in the domain of pmcd. 0 is this process. */
bool restriction_selinux_confines(pid_t pid);

/* Why a process that has CAP_SYS_NICE, or not, was refused SCHED_FIFO, and the remedy. */
const char *restriction_on_realtime(bool has_capability);

/* Why this process could not open a target's memory, and the remedy. */
const char *restriction_on_memory(bool has_capability);
