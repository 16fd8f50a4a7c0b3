/* Containers' names, from the files in which Docker and Podman keep their state. */
#pragma once

/* The id of the container with that name, for the caller to free; NULL if there is none. */
char *container_id_of_name(const char *name);
