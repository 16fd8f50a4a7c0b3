/* Lists the containers of the node's pods, without letting a file system stall the agent. */
#pragma once

#include "loop/task.h"

/* Returns ID=NAMESPACE/POD/NAME words for the caller to free, or NULL if the listing is slow. That
 * one is then left in *late, and no other starts until it ends. */
char *pod_list_read(struct task **late);

void pod_list_release(struct task **late);
