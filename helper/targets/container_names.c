#include "targets/container_names.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"

#define DOCKER_CONTAINERS "/var/lib/docker/containers"
#define PODMAN_CONTAINERS "/var/lib/containers/storage/overlay-containers"

static const char *text_of(const json_t *value)
{
    return json_is_string(value) ? json_string_value(value) : "";
}

/* A directory for each container, named by its id. */
static char *ask_docker(const char *name)
{
    AUTO(closedir) DIR *containers = opendir(DOCKER_CONTAINERS);
    for (struct dirent *entry; containers && (entry = readdir(containers));) {
        AUTO(free) char *path = xasprintf(DOCKER_CONTAINERS "/%s/config.v2.json", entry->d_name);
        AUTO(json_decref) json_t *config = json_load_file(path, 0, NULL);
        const char *known = text_of(json_object_get(config, "Name"));
        if (*known == '/' && text_equal(known + 1, name))
            return xstrdup(entry->d_name);
    }
    return NULL;
}

static char *ask_podman(const char *list, const char *name)
{
    AUTO(json_decref) json_t *containers = json_load_file(list, 0, NULL);
    for (size_t i = 0; i < json_array_size(containers); i++) {
        const json_t *container = json_array_get(containers, i);
        const char *id = text_of(json_object_get(container, "id"));
        if (*id &&
            text_equal(text_of(json_array_get(json_object_get(container, "names"), 0)), name))
            return xstrdup(id);
    }
    return NULL;
}

char *container_id_of_name(const char *name)
{
    char *id = ask_docker(name);
    if (!id)
        id = ask_podman(PODMAN_CONTAINERS "/containers.json", name);
    /* Those started with --rm. */
    return id ? id : ask_podman(PODMAN_CONTAINERS "/volatile-containers.json", name);
}
