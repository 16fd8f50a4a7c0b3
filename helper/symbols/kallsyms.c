#include "symbols/kallsyms.h"

#include "symbols/address_order.h"
#include "symbols/text_cursor.h"

#include <errno.h>
#include <inttypes.h>

enum {
    READ_BYTES = 16384
};

static bool read_more(int fd, struct buffer *into)
{
    ssize_t size = TEMP_FAILURE_RETRY(read(fd, buffer_reserve(into, READ_BYTES), READ_BYTES));
    if (size > 0)
        into->size += size;
    return size > 0;
}

struct kallsyms kallsyms_open(int fd, int modules)
{
    struct kallsyms kallsyms = { .fd = fd };
    if (modules < 0)
        return kallsyms;
    AUTO(buffer_release) struct buffer text = { 0 };
    while (read_more(modules, &text))
        continue;
    close(modules);
    for (char *rest = buffer_text(&text), *line; (line = strsep(&rest, "\n"));) {
        struct kernel_module module = { 0 };
        if (sscanf(line, "%63s %" SCNu64 " %*s %*s %*s %" SCNx64, module.name, &module.size,
                   &module.start) == 3)
            *ARRAY_PUSH(&kallsyms.modules) = module;
    }
    return kallsyms;
}

void kallsyms_release(struct kallsyms *kallsyms)
{
    close_at_scope_end(&kallsyms->fd);
    free(kallsyms->functions.items);
    free(kallsyms->modules.items);
    buffer_release(&kallsyms->names);
    buffer_release(&kallsyms->unparsed);
}

static bool begins(const char *text, size_t length, const char *prefix)
{
    return length >= strlen(prefix) && memcmp(text, prefix, strlen(prefix)) == 0;
}

/* `tag` is "[name]". Generated code, tagged [bpf] for one, is in no module. Nothing tells where it
 * ends, and unlisted code lies in between, so it gets no room and stays unnamed. */
static uint32_t room_in_module(const struct kallsyms *kallsyms, uint64_t address, const char *tag,
                               size_t length)
{
    ARRAY_EACH (module, &kallsyms->modules)
        if (address - module->start < module->size && length == strlen(module->name) + 2 &&
            begins(tag + 1, length - 1, module->name))
            return module->start + module->size - address;
    return 0;
}

/* False if the kernel hides addresses from this reader. */
static bool add_line(struct kallsyms *kallsyms, struct cursor line)
{
    struct kernel_function function = { .start = cursor_hex_field(&line) };
    int type = cursor_u8(&line) | 0x20;
    cursor_u8(&line);
    size_t length = cursor_left(&line);
    const char *name = cursor_bytes(&line, length);
    /* These label the padding in front of each function, or arm64's code and data in a module. */
    if (line.overrun || !length || *name == '$' || begins(name, length, "__pfx_") ||
        begins(name, length, "__cfi_"))
        return true;
    bool code = (type == 't' || type == 'w') && !begins(name, length, "_etext") &&
                !begins(name, length, "_einittext");
    if (!function.start)
        return !code;
    const char *tab = memchr(name, '\t', length);
    kallsyms->past_core |= tab != NULL;
    if (code && tab)
        function.max_bytes =
            room_in_module(kallsyms, function.start, tab + 1, name + length - tab - 1);
    else if (code)
        function.max_bytes = UINT32_MAX;

    /* Of the core's aliases, the kernel lists the best first. */
    size_t count = kallsyms->functions.count;
    const struct kernel_function *last = count ? &kallsyms->functions.items[count - 1] : NULL;
    if (!tab && last && (last->max_bytes ? code && last->start == function.start : !code))
        return true;
    if (function.max_bytes) {
        function.name = kallsyms->names.size;
        buffer_add(&kallsyms->names, name, tab ? (size_t)(tab - name) : length);
        buffer_add_char(&kallsyms->names, '\0');
    }
    *ARRAY_PUSH(&kallsyms->functions) = function;
    return true;
}

static bool read_part(struct kallsyms *kallsyms)
{
    if (!read_more(kallsyms->fd, &kallsyms->unparsed))
        return false;
    struct cursor text = cursor_over(kallsyms->unparsed.data, kallsyms->unparsed.size);
    for (struct cursor line; cursor_line(&text, &line);)
        if (!add_line(kallsyms, line))
            return false;
    buffer_consume(&kallsyms->unparsed, text.offset);
    return true;
}

/* The core's lines come first, and in order. Modules follow in any order, at any address. */
static bool is_within_core_so_far(const struct kallsyms *kallsyms, uint64_t address)
{
    size_t count = kallsyms->functions.count;
    size_t rank =
        address_rank(kallsyms->functions.items, count, sizeof(struct kernel_function), address);
    return !kallsyms->past_core && rank > 0 && rank < count &&
           kallsyms->functions.items[rank - 1].max_bytes;
}

void kallsyms_read_for(struct kallsyms *kallsyms, uint64_t address)
{
    while (kallsyms->fd >= 0 && !is_within_core_so_far(kallsyms, address))
        if (!read_part(kallsyms)) {
            close(take_fd(&kallsyms->fd));
            ADDRESS_SORT(&kallsyms->functions);
        }
}
