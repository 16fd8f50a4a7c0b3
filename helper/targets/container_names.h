/* Containers' names, from the files in which Docker and Podman keep their state. */
#pragma once

#include "base/memory.h"
#include "os/container.h"

struct container_id {
    char text[CONTAINER_ID_LENGTH + 1];
};

typedef ARRAY(struct container_id) container_id_list;

/* Appends the ids of the containers with that name, whether or not they run. There can be one for
 * each engine and storage driver. */
void container_ids_of_name(const char *name, container_id_list *ids);
