#include "os/pod_logs.h"

#include "base/memory.h"
#include "base/text.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789.-"

enum {
    MAX_LINKS = 20000
};

static const char *cut_last_part(char *path)
{
    char *slash = strrchr(path, '/');
    if (slash)
        *slash = '\0';
    return slash ? slash + 1 : "";
}

bool pod_log_parse(const char *link, const char *target, struct pod_log *out)
{
    AUTO(free) char *path = xstrdup(target);
    cut_last_part(path);
    const char *name = cut_last_part(path), *directory = cut_last_part(path);
    char namespace[64], pod[254];
    int uid_at = 0;
    *out = (struct pod_log){ 0 };
    if (sscanf(directory, "%63[" NAME_CHARACTERS "]_%253[" NAME_CHARACTERS "]_%n", namespace, pod,
               &uid_at) != 2 ||
        !uid_at || !pod_uid_parse(directory + uid_at, out->pod_uid) || !*name ||
        name[strspn(name, NAME_CHARACTERS)] || strlen(name) >= CONTAINER_NAME_BYTES)
        return false;
    snprintf(out->full_name, sizeof(out->full_name), "%s/%s/%s", namespace, pod, name);
    /* The kubelet cuts a link's name to 255 bytes. */
    AUTO(free) char *start = xasprintf("%s_%s_%s-", pod, namespace, name);
    if (text_starts_with(link, start) &&
        strspn(link + strlen(start), "0123456789abcdef") >= CONTAINER_SHORT_ID_LENGTH)
        memcpy(out->id, link + strlen(start), CONTAINER_SHORT_ID_LENGTH);
    return true;
}

bool pod_logs_each(int root, void (*visit)(void *context, const struct pod_log *log), void *context)
{
    const char *path = POD_LOGS_DIR;
    int fd = openat(root, root == AT_FDCWD ? path : path + 1, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO(closedir) DIR *dir = fd < 0 ? NULL : fdopendir(fd);
    size_t count = 0;
    for (struct dirent *entry; dir && count < MAX_LINKS && (entry = readdir(dir)); count++) {
        char target[PATH_MAX];
        struct pod_log log;
        ssize_t length = readlinkat(fd, entry->d_name, target, sizeof(target) - 1);
        target[length < 0 ? 0 : length] = '\0';
        if (pod_log_parse(entry->d_name, target, &log))
            visit(context, &log);
    }
    return dir;
}
