#include "targets/container_names.h"

#include "base/json.h"
#include "base/text.h"

#include <unistd.h>

static const char *text_of(const json_t *value)
{
    return json_is_string(value) ? json_string_value(value) : "";
}

static void add_id(const char *id, container_id_list *ids)
{
    if (strlen(id) == CONTAINER_ID_LENGTH)
        memcpy(ARRAY_PUSH(ids)->text, id, CONTAINER_ID_LENGTH + 1);
}

/* Docker has a directory for each container, named by its id. */
static void search_docker(const char *name, container_id_list *ids)
{
    AUTO(json_decref) json_t *settings = json_load_file("/etc/docker/daemon.json", 0, NULL);
    const char *root = text_of(json_object_get(settings, "data-root"));
    AUTO(free) char *top = xasprintf("%s/containers", *root ? root : "/var/lib/docker");
    AUTO(closedir) DIR *containers = opendir(top);
    for (struct dirent *entry; containers && (entry = readdir(containers));) {
        AUTO(free) char *path = xasprintf("%s/%s/config.v2.json", top, entry->d_name);
        AUTO(json_decref) json_t *config = json_load_file(path, 0, NULL);
        const char *known = text_of(json_object_get(config, "Name"));
        if (*known == '/' && text_equal(known + 1, name))
            add_id(entry->d_name, ids);
    }
}

static void search_podman_list(const char *path, const char *name, container_id_list *ids)
{
    AUTO(json_decref) json_t *containers = json_load_file(path, 0, NULL);
    for (size_t i = 0; i < json_array_size(containers); i++) {
        const json_t *container = json_array_get(containers, i);
        if (text_equal(text_of(json_array_get(json_object_get(container, "names"), 0)), name))
            add_id(text_of(json_object_get(container, "id")), ids);
    }
}

/* A store has a directory DRIVER-containers for each storage driver that was ever used. */
static void search_podman_store(const char *store, const char *name, container_id_list *ids)
{
    /* The second lists those started with --rm. */
    static const char *const lists[] = { "containers.json", "volatile-containers.json" };
    AUTO(closedir) DIR *dir = opendir(store);
    for (struct dirent *entry; dir && (entry = readdir(dir));) {
        for (size_t i = 0; i < COUNT_OF(lists) && text_ends_with(entry->d_name, "-containers");
             i++) {
            AUTO(free) char *path = xasprintf("%s/%s/%s", store, entry->d_name, lists[i]);
            search_podman_list(path, name, ids);
        }
    }
}

/* A setting of the form KEY = "PATH", for the caller to free. */
static char *podman_setting(const char *key, const char *fallback)
{
    AUTO(fclose) FILE *file = fopen("/etc/containers/storage.conf", "re");
    char line[4096], name[32], value[sizeof(line)];
    while (file && fgets(line, sizeof(line), file))
        if (sscanf(line, " %31[a-z_] = %*[\"']%4095[^\"']", name, value) == 2 &&
            text_equal(name, key))
            return xstrdup(value);
    return xstrdup(fallback);
}

void container_ids_of_name(const char *name, container_id_list *ids)
{
    search_docker(name, ids);
    AUTO(free) char *lasting = podman_setting("graphroot", "/var/lib/containers/storage");
    AUTO(free) char *transient = podman_setting("runroot", "/run/containers/storage");
    search_podman_store(lasting, name, ids);
    search_podman_store(transient, name, ids);

    /* Root parses no file that another user wrote. */
    const char *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");
    if (geteuid() == 0 || (!data && !home))
        return;
    AUTO(free)
    char *own = xasprintf("%s%s/containers/storage", data ?: home, data ? "" : "/.local/share");
    search_podman_store(own, name, ids);
}
