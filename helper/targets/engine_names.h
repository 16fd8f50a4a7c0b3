/* Containers' names, from the files in which Docker and Podman keep their state. */
#pragma once

typedef void engine_name_visitor(void *context, const char *id, const char *name);

/* Visits each container, whether or not it runs. A name can come once for each engine and storage
 * driver. If `only_id` is not NULL, those whose ids do not start with it may be left out. */
void engine_names_each(const char *only_id, engine_name_visitor *visit, void *context);
