#include "runtimes/python/thread_names.h"

#include "base/text.h"
#include "runtimes/python/code.h"

#include <stdio.h>

void python_thread_names_init(struct python_thread_names *names)
{
    names->attribute.name = "_name";
}

static bool is_bootstrap(struct python_thread_names *names, const struct python_code *code)
{
    if (code->address == names->bootstrap_code)
        return true;
    AUTO(buffer_release) struct buffer text = { 0 };
    uint32_t first_line;
    if (!python_code_describe(code, &text, &first_line) ||
        !text_ends_with(text.data, "_bootstrap") ||
        !text_ends_with(text.data + strlen(text.data) + 1, "threading.py"))
        return false;
    names->bootstrap_code = code->address;
    return true;
}

/* Every thread of that module starts in a method of its Thread, whose first local is `self`. */
void python_thread_name_capture(struct python_thread_names *names, const struct python_build *build,
                                struct remote *memory, uint64_t frame,
                                char out[WALK_THREAD_NAME_BYTES])
{
    const struct python_layout *layout = &build->layout;
    uint64_t untagged = ~(uint64_t)PYTHON_REFERENCE_TAGS;
    struct python_code code = { layout, memory,
                                remote_u64(memory, frame + layout->frame.code) & untagged,
                                build->code_type };
    if (!is_bootstrap(names, &code))
        return;
    uint64_t thread = remote_u64(memory, frame + layout->frame.locals) & untagged;
    uint64_t name = python_attribute(layout, memory, thread, &names->attribute);
    AUTO(buffer_release) struct buffer text = { 0 };
    if (!python_text_add(layout, memory, name, &text) || memory->failed)
        return;
    size_t size = strnlen(text.data, WALK_THREAD_NAME_BYTES - 1);
    while (size && (text.data[size] & 0xc0) == 0x80) /* within a character */
        size--;
    memcpy(out, text.data, size);
}

/* A name that the program gave the kernel says more than one that Python made up. */
static bool has_better_name(const struct sample *sample, const char *name)
{
    return text_starts_with(name, "Thread-") && !text_starts_with(name, sample->thread_name) &&
           !text_equal(sample->thread_name, sample->process_name);
}

void python_thread_name_apply(struct python_thread_names *names, struct walk *walk,
                              const char *captured)
{
    const struct sample *sample = walk->sample;
    __auto_type latest = &names->latest[(uint32_t)sample->tid % PYTHON_NAMED_THREADS];
    if (*captured) {
        latest->tid = sample->tid;
        snprintf(latest->name, sizeof(latest->name), "%s", captured);
    }
    if (latest->tid == sample->tid && !has_better_name(sample, latest->name))
        walk->thread_name = latest->name;
}
