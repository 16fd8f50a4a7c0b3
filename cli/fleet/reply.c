#include "fleet/reply.h"

#include "base/cursor.h"
#include "base/file.h"
#include "export/output.h"

#include <fcntl.h>

enum {
    MAX_REPLY_BYTES = 1 << 30
};

bool reply_write(int fd, const struct visit *visit, const struct error *err)
{
    AUTO(buffer_release) struct buffer head = { 0 };
    buffer_add_u32(&head, err ? err->kind : ERROR_KIND_COUNT);
    buffer_add_string(&head, err ? err->message : NULL);
    buffer_add_string(&head, err ? err->advice : NULL);
    buffer_add_string(&head, visit->profile ? visit->profile->info.host : NULL);
    buffer_add_u64(&head, visit->text.size);
    buffer_add(&head, visit->text.data, visit->text.size);
    if (!file_write_all(fd, head.data, head.size))
        return false;
    if (!visit->profile)
        return true;
    AUTO(fclose) FILE *file = fdopen(dup(fd), "w");
    AUTO(error_free)
    struct error *failure = file ? output_write(&output_pprof, visit->profile, NULL, file) : NULL;
    return file && !failure;
}

struct error *reply_read(int fd, struct member *member)
{
    AUTO(free) char *path = xasprintf("/proc/self/fd/%d", fd);
    AUTO(buffer_release) struct buffer bytes = { 0 };
    TRY(file_read(AT_FDCWD, path, MAX_REPLY_BYTES, &bytes));
    struct cursor reply = cursor_over(bytes.data, bytes.size);
    uint32_t kind = cursor_u32(&reply);
    const char *message = cursor_string(&reply), *advice = cursor_string(&reply);
    const char *hostname = cursor_string(&reply);
    struct cursor text = cursor_slice(&reply, cursor_u64(&reply), 1);
    if (reply.overrun)
        return error_new(ERROR_FAILED, "its process left no reply");
    if (kind < ERROR_KIND_COUNT) {
        member->error = error_new(kind, "%s", message);
        string_replace(&member->error->advice, *advice ? advice : NULL);
    }
    string_replace(&member->hostname, *hostname ? hostname : NULL);
    buffer_add(&member->text, text.data, text.size);
    buffer_add(&member->pprof, reply.data + reply.offset, cursor_left(&reply));
    return NULL;
}
