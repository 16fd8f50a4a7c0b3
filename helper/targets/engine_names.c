#include "targets/engine_names.h"

#include "base/cursor.h"
#include "base/file.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "monitor/client.h"
#include "os/container.h"

#include <libgen.h>

enum {
    MAX_STATE_BYTES = 256 << 20
};

/* Returns each file's path and then its text, as strings. */
static struct cursor read_files(unsigned which, const char *store, struct buffer *bytes)
{
    struct monitor_call call = { .type = MONITOR_READ_CONTAINERS, .which = which };
    AUTO(close) int fd = monitor_set_text(&call, store) ? monitor_open(&call, NULL) : -1;
    lseek(fd, 0, SEEK_SET);
    error_free(file_read_open(fd, store, MAX_STATE_BYTES, bytes));
    return cursor_over(bytes->data, bytes->size);
}

/* "" if there is no such file. */
static const char *read_settings(unsigned which, struct buffer *bytes)
{
    struct cursor files = read_files(which, "", bytes);
    cursor_string(&files);
    return cursor_string(&files);
}

static const char *text_of(const json_t *value)
{
    return json_is_string(value) ? json_string_value(value) : "";
}

struct listener {
    engine_name_visitor *visit;
    void *context;
};

static void report(struct listener listener, const char *id, const char *name)
{
    if (strlen(id) == CONTAINER_ID_LENGTH && *name && !strchr(name, '/'))
        listener.visit(listener.context, id, name);
}

/* Docker has a directory for each container, named by its id. */
static void search_docker(const char *only_id, struct listener listener)
{
    AUTO(buffer_release) struct buffer text = { 0 }, bytes = { 0 };
    AUTO(json_decref) json_t *settings = json_loads(read_settings(DOCKER_SETTINGS, &text), 0, NULL);
    const char *root = text_of(json_object_get(settings, "data-root"));
    for (struct cursor files =
             read_files(DOCKER_CONTAINERS, *root ? root : "/var/lib/docker", &bytes);
         cursor_left(&files);) {
        AUTO(free) char *path = xstrdup(cursor_string(&files));
        const char *id = text_basename(dirname(path)), *json = cursor_string(&files);
        if (!text_starts_with(id, only_id ?: ""))
            continue;
        AUTO(json_decref) json_t *config = json_loads(json, 0, NULL);
        const char *name = text_of(json_object_get(config, "Name"));
        report(listener, id, name + (*name == '/'));
    }
}

/* A store has lists for each storage driver that was ever used: one of the containers that were
 * started with --rm, and one of the others. */
static void search_podman_store(const char *store, struct listener listener)
{
    AUTO(buffer_release) struct buffer bytes = { 0 };
    for (struct cursor files = read_files(PODMAN_CONTAINERS, store, &bytes); cursor_left(&files);) {
        cursor_string(&files);
        AUTO(json_decref) json_t *containers = json_loads(cursor_string(&files), 0, NULL);
        for (size_t i = 0; i < json_array_size(containers); i++) {
            const json_t *container = json_array_get(containers, i);
            report(listener, text_of(json_object_get(container, "id")),
                   text_of(json_array_get(json_object_get(container, "names"), 0)));
        }
    }
}

/* A setting of the form KEY = "PATH", for the caller to free. */
static char *podman_setting(const char *settings, const char *key, const char *fallback)
{
    AUTO(free) char *copy = xstrdup(settings);
    char name[32], value[4096];
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));)
        if (sscanf(line, " %31[a-z_] = %*[\"']%4095[^\"']", name, value) == 2 &&
            text_equal(name, key))
            return xstrdup(value);
    return xstrdup(fallback);
}

void engine_names_each(const char *only_id, engine_name_visitor *visit, void *context)
{
    struct listener listener = { visit, context };
    search_docker(only_id, listener);
    AUTO(buffer_release) struct buffer text = { 0 };
    const char *settings = read_settings(PODMAN_SETTINGS, &text);
    AUTO(free) char *lasting = podman_setting(settings, "graphroot", "/var/lib/containers/storage");
    AUTO(free) char *transient = podman_setting(settings, "runroot", "/run/containers/storage");
    search_podman_store(lasting, listener);
    search_podman_store(transient, listener);
    /* Under sudo, these may be another user's, who must not choose what root's names mean. */
    const char *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");
    if (monitor_facts()->is_root || (!data && !home))
        return;
    AUTO(free)
    char *own = xasprintf("%s%s/containers/storage", data ?: home, data ? "" : "/.local/share");
    search_podman_store(own, listener);
}
