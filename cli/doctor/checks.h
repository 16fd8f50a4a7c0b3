/* The checks of pmflamegraph doctor. Each prints a line for what it finds. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum verdict {
    VERDICT_OK,
    VERDICT_WARN, /* profiles can be taken, with something missing */
    VERDICT_FAIL, /* the command will exit with 1 */
};

__attribute__((format(printf, 3, 4))) void doctor_report(enum verdict verdict, const char *topic,
                                                         const char *format, ...);

/* pmcd, the agent, logging and the store. Returns whether the agent answers. */
bool check_pcp(pid_t *agent_pid);

/* SELinux, Yama and real-time priority. `agent` is 0 if its pid is not known. */
void check_restrictions(pid_t agent);

/* What the kernel lets this user sample. Being refused is a failure only if `no_other_way`. */
void check_tracepoints(void);
void check_kernel(bool no_other_way);
