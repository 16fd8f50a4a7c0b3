#include "inspect/languages.h"

#include "base/text.h"
#include "ipc/output.h"

static const char *what_is_shown(const struct runtime *runtime, const void *state)
{
    const char *less = runtime->shows_only ? runtime->shows_only(state) : NULL;
    if (less)
        return less;
    return runtime->native    ? "its functions, across the stacks that it switches between"
           : runtime->capture ? "its functions with file and line, read while a thread is held"
                              : "its functions with file and line";
}

static struct error *attach(const struct runtime *runtime, const struct runtime_target *target,
                            int memory, struct buffer *version, void **state)
{
    if (runtime->unreadable)
        return error_new(ERROR_UNSUPPORTED, "%s", runtime->unreadable);
    if (memory < 0)
        return error_new(ERROR_DENIED, "its memory cannot be read; run as root");
    return runtime->attach(target, version, state);
}

static void report(const struct runtime *runtime, const struct runtime_target *target, int memory)
{
    AUTO(buffer_release) struct buffer version = { 0 }, line = { 0 }, printable = { 0 };
    void *state = NULL;
    remote_forget(target->memory, memory);
    AUTO(error_free)
    struct error *err = attach(runtime, target, memory, &version, &state);
    buffer_printf(&line, "  runtime %s%s%s: ", runtime->name, version.size ? " " : "",
                  buffer_text(&version));
    if (err) {
        buffer_printf(&line, "native frames only%s: %s", err->kind == ERROR_BUSY ? " for now" : "",
                      err->message);
    } else {
        buffer_printf(&line, "a profile shows %s", what_is_shown(runtime, state));
        bool is_whole = !runtime->shows_only || !runtime->shows_only(state);
        if (runtime->waits && is_whole)
            buffer_printf(&line, "; dump and kind=wall add any %.*s",
                          (int)strlen(runtime->waits->tasks_frame) - 2,
                          runtime->waits->tasks_frame + 1);
        runtime->detach(state);
    }
    text_add_printable(&printable, buffer_text(&line));
    output_text(MESSAGE_PLAN, "%s", buffer_text(&printable));
}

size_t languages_report(struct runtime_target target, int memory)
{
    AUTO(free) struct remote *remote = target.memory = xcalloc(1, sizeof(*remote));
    AUTO(request_free) struct request *defaults = request_new();
    target.request = defaults;
    size_t found = 0;
    for (const struct runtime *const *runtime = runtimes; *runtime; runtime++) {
        if ((*runtime)->recognize(target.image, target.path)) {
            report(*runtime, &target, memory);
            found++;
        }
    }
    return found;
}
