#include "inspect/programs.h"

#include "base/file.h"
#include "base/names.h"
#include "ipc/output.h"
#include "targets/scope.h"

#include <fcntl.h>

/* Processes of one name in one cgroup are taken to run one program. Kernel threads run none. */
static bool spell_program(pid_t pid, struct buffer *key)
{
    static const char *const files[] = { "statm", "comm", "cgroup" };
    key->size = 0;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        AUTO(free) char *path = xasprintf("/proc/%d/%s", pid, files[i]);
        char text[4096];
        if (!file_read_text(AT_FDCWD, path, text, sizeof(text)) || (!i && *text == '0'))
            return false;
        buffer_add_string(key, i ? text : "");
    }
    return true;
}

struct error *programs_list(const struct collector_arguments *arguments)
{
    AUTO(request_free) struct request *request = request_new();
    AUTO(scope_release) struct scope scope = { 0 };
    TRY(request_parse(request, arguments->request));
    TRY(scope_resolve(request, arguments, &scope));
    pid_list pids = { 0 };
    scope_processes(&scope, &pids);
    AUTO(names_free) struct names *seen = names_new();
    AUTO(buffer_release) struct buffer key = { 0 };
    ARRAY_EACH (pid, &pids) {
        size_t count = names_count(seen);
        bool is_named = (size_t)(pid - pids.items) < scope.named.count;
        if ((spell_program(*pid, &key) && names_intern(seen, key.data, key.size) == count) ||
            is_named)
            output_text(MESSAGE_PLAN, "%d", *pid);
    }
    free(pids.items);
    output_add(&(struct message){ .type = MESSAGE_FINISHED });
    output_flush();
    return NULL;
}
