/* A fleet of logged hosts: their archives, told apart by the host name in each one's label. */
#pragma once

#include "archive/archives.h"
#include "fleet/fleet.h"

/* As archives_open(), but also takes a directory with a directory for each host, as pmlogger keeps
 * them, and fills an empty fleet with the hosts. Among several hosts, a name that cannot be opened
 * is no error, but a member that has failed. */
struct error *logs_open(const struct pcp_options *source, struct archives *archives,
                        struct fleet *fleet);

/* Adds the directories in `path`. Returns false if it holds archives itself, or has none. */
bool logs_add_host_directories(struct names *names, const char *path);

/* For a task: leaves only its host's archives. */
void logs_keep_own(const struct visit *visit, struct archives *archives);
