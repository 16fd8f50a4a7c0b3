#include "collector/arguments.h"

#include "base/file.h"
#include "base/text.h"

#include <inttypes.h>
#include <sys/mman.h>

enum {
    MAX_ARGUMENTS_BYTES = 16 << 20
};

static const struct {
    const char *prefix;
    size_t field;
} text_arguments[] = {
    { "request=", offsetof(struct collector_arguments, request) },
    { "deny=", offsetof(struct collector_arguments, deny) },
    { "debug-dirs=", offsetof(struct collector_arguments, debug_dirs) },
    { "debuginfod-urls=", offsetof(struct collector_arguments, debuginfod_urls) },
    { "debuginfod-cache=", offsetof(struct collector_arguments, debuginfod_cache) },
};

static const char **text_field(const struct collector_arguments *arguments, size_t index)
{
    return (const char **)((const char *)arguments + text_arguments[index].field);
}

char **collector_words(const struct collector_arguments *arguments)
{
    ARRAY(char *) argv = { 0 };
    for (size_t i = 0; i < COUNT_OF(text_arguments); i++) {
        const char *value = *text_field(arguments, i);
        if (value)
            *ARRAY_PUSH(&argv) = xasprintf("%s%s", text_arguments[i].prefix, value);
    }
    if (arguments->restricted)
        *ARRAY_PUSH(&argv) = xasprintf("owner=%u:%u", arguments->owner.uid, arguments->owner.gid);
    ARRAY_EACH (process, &arguments->expected)
        *ARRAY_PUSH(&argv) = xasprintf("expect=%d:%" PRIu64, process->pid, process->start_ticks);
    if (arguments->from_exec)
        *ARRAY_PUSH(&argv) = xstrdup("from-exec=yes");
    if (arguments->debuginfod_wait_ms)
        *ARRAY_PUSH(&argv) = xasprintf("debuginfod-wait-ms=%u", arguments->debuginfod_wait_ms);
    const struct collector_budget *budget = &arguments->budget;
    if (budget->cpu_us_per_second || budget->memory_bytes)
        *ARRAY_PUSH(&argv) = xasprintf("budget=%" PRIu64 ":%" PRIu64, budget->cpu_us_per_second,
                                       budget->memory_bytes);
    if (budget->shared)
        *ARRAY_PUSH(&argv) = xstrdup("ledger=yes");
    if (budget->renewable)
        *ARRAY_PUSH(&argv) = xstrdup("renewable=yes");
    *ARRAY_PUSH(&argv) = NULL;
    return argv.items;
}

void collector_argv_free(char **argv)
{
    for (char **word = argv; word && *word; word++)
        free(*word);
    free(argv);
}

struct error *collector_arguments_file(const struct collector_arguments *arguments, int *fd)
{
    AUTO(collector_argv_free) char **argv = collector_words(arguments);
    AUTO(close) int file = memfd_create("arguments", MFD_CLOEXEC);
    bool written = file >= 0;
    for (char **word = argv; written && *word; word++)
        written = file_write_all(file, *word, strlen(*word) + 1);
    if (!written)
        return error_errno("cannot pass the collector its arguments");
    *fd = take_fd(&file);
    return NULL;
}

struct error *collector_words_read(char *const *given, char ***words)
{
    /* All of a collector's processes read it, so its offset is of no use. */
    struct stat file = { 0 };
    AUTO(close) int fd = *given ? -1 : COLLECTOR_ARGUMENTS_FD;
    if (!*given && (fstat(fd, &file) < 0 || file.st_size > MAX_ARGUMENTS_BYTES))
        return error_new(ERROR_USAGE, "the collector was started without arguments");
    AUTO(free) char *text = xcalloc(file.st_size + 1, 1);
    ssize_t size = file.st_size ? pread(fd, text, file.st_size, 0) : 0;
    ARRAY(char *) list = { 0 };
    for (; *given; given++)
        *ARRAY_PUSH(&list) = xstrdup(*given);
    for (const char *word = text; word < text + size; word += strlen(word) + 1)
        *ARRAY_PUSH(&list) = xstrdup(word);
    *ARRAY_PUSH(&list) = NULL;
    *words = list.items;
    return NULL;
}

static bool parse_word(const char *word, struct collector_arguments *arguments)
{
    for (size_t i = 0; i < COUNT_OF(text_arguments); i++) {
        if (text_starts_with(word, text_arguments[i].prefix)) {
            *text_field(arguments, i) = word + strlen(text_arguments[i].prefix);
            return true;
        }
    }
    if (sscanf(word, "budget=%" SCNu64 ":%" SCNu64, &arguments->budget.cpu_us_per_second,
               &arguments->budget.memory_bytes) == 2)
        return true;
    struct expected_process process;
    if (sscanf(word, "expect=%d:%" SCNu64, &process.pid, &process.start_ticks) == 2)
        *ARRAY_PUSH(&arguments->expected) = process;
    else if (sscanf(word, "owner=%u:%u", &arguments->owner.uid, &arguments->owner.gid) == 2)
        arguments->restricted = true;
    else if (text_equal(word, "ledger=yes"))
        arguments->budget.shared = true;
    else if (text_equal(word, "renewable=yes"))
        arguments->budget.renewable = true;
    else if (text_equal(word, "from-exec=yes"))
        arguments->from_exec = true;
    else
        return sscanf(word, "debuginfod-wait-ms=%u", &arguments->debuginfod_wait_ms) == 1;
    return true;
}

struct error *collector_arguments_parse(char *const *words, struct collector_arguments *arguments)
{
    for (; *words; words++)
        if (!parse_word(*words, arguments))
            return error_new(ERROR_USAGE, "the collector does not know the argument '%s'", *words);
    if (!arguments->request)
        return error_new(ERROR_USAGE, "the collector was started without request=");
    return NULL;
}
