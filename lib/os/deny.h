/* The processes that nobody may profile through the agent, root included. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "os/procfs.h"

/* All zeros is an empty one. */
struct deny_list {
    ARRAY(uid_t) users;
    ARRAY(char *) cgroups; /* paths, each with all below it */
    ARRAY(char *) units;
};

void deny_list_release(struct deny_list *list);
DEFINE_AUTO_VALUE(deny_list_release, struct deny_list)

/* Adds a list such as "user:vault, cgroup:/secret.slice, unit:sshd". Looks the users up now. */
struct error *deny_list_parse(struct deny_list *list, const char *text);

/* As text that deny_list_parse() reads without a name service; NULL if it is empty. */
char *deny_list_format(const struct deny_list *list);

bool deny_list_is_empty(const struct deny_list *list);

/* ERROR_DENIED if the process with that /proc directory is on it. Any other error means that this
 * cannot be told. */
struct error *deny_list_check(const struct deny_list *list, int dir,
                              const struct process_facts *facts);
