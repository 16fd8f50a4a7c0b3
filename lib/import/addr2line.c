#include "import/addr2line.h"

#include "base/memory.h"
#include "base/text.h"
#include "import/coprocess.h"
#include "import/symbol.h"
#include "model/frame.h"

#include <inttypes.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum {
    MAX_RUNNING = 64
};

struct module {
    char *path;
    pid_t pid;
    FILE *answers; /* NULL if there is nobody to ask */
};

struct addr2line {
    ARRAY(struct module) modules;
    ARRAY(struct addr2line_function) functions;
};

struct addr2line *addr2line_new(void)
{
    return xcalloc(1, sizeof(struct addr2line));
}

static void forget_functions(struct addr2line *tool)
{
    ARRAY_EACH (function, &tool->functions) {
        free(function->name);
        free(function->place);
    }
    tool->functions.count = 0;
}

static void stop_modules(struct addr2line *tool)
{
    ARRAY_EACH (module, &tool->modules) {
        if (module->answers) {
            fclose(module->answers);
            coprocess_wait(module->pid);
        }
        free(module->path);
    }
    tool->modules.count = 0;
}

void addr2line_free(struct addr2line *tool)
{
    if (!tool)
        return;
    stop_modules(tool);
    forget_functions(tool);
    free(tool->modules.items);
    free(tool->functions.items);
    free(tool);
}

static struct error *start(struct module *module)
{
    struct stat status;
    if (module->path[0] != '/' || stat(module->path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    /* A socket, so that asking one that has ended raises no SIGPIPE. */
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_errno("cannot make a socket for addr2line");
    AUTO(close) int ours = ends[0], theirs = ends[1];
    const char *argv[] = { "addr2line", "-aifsCe", module->path, NULL };
    TRY(coprocess_start(argv, theirs, theirs, &module->pid));
    if (!(module->answers = fdopen(take_fd(&ours), "r")))
        out_of_memory();
    return NULL;
}

static struct error *find_module(struct addr2line *tool, struct field path, struct module **found)
{
    ARRAY_EACH (module, &tool->modules) {
        *found = module;
        if (field_is(path, module->path))
            return NULL;
    }
    if (tool->modules.count == MAX_RUNNING)
        stop_modules(tool);
    *found = ARRAY_PUSH(&tool->modules);
    **found = (struct module){ .path = xstrndup(path.text, path.length) };
    return start(*found);
}

/* NULL at the end. The caller frees it. */
static char *read_answer(FILE *answers)
{
    AUTO(free) char *line = NULL;
    size_t size = 0;
    if (getline(&line, &size, answers) <= 0)
        return NULL;
    char *remark = strstr(line, " (discriminator");
    line[remark ? (size_t)(remark - line) : strcspn(line, "\n")] = '\0';
    return take(&line);
}

/* An answer is its address, then any number of pairs of lines. Asking for address 0 too, which has
 * one pair, shows where it ends. */
static void ask(struct addr2line *tool, const struct module *module, struct field base,
                uint64_t offset)
{
    forget_functions(tool);
    AUTO(free)
    char *question = xasprintf("%.*s%s0x%" PRIx64 "\n0\n", (int)base.length, base.text,
                               base.length ? "+" : "", offset);
    if (send(fileno(module->answers), question, strlen(question), MSG_NOSIGNAL) < 0)
        return;
    free(read_answer(module->answers));
    for (;;) {
        AUTO(free) char *name = read_answer(module->answers);
        AUTO(free) char *place = read_answer(module->answers);
        if (!name || !place)
            return;
        if (text_starts_with(name, "0x")) {
            free(read_answer(module->answers));
            return;
        }
        *ARRAY_PUSH(&tool->functions) = (struct addr2line_function){ take(&name), take(&place) };
    }
}

/* The outermost function must be the one that perf named, or a clone such as name.part.0. */
static bool fits(const struct addr2line *tool, struct field symbol)
{
    if (!tool->functions.count)
        return false;
    const struct addr2line_function *outermost = &tool->functions.items[tool->functions.count - 1];
    if (text_starts_with(outermost->name, "??") || text_starts_with(outermost->place, "??"))
        return false;
    const char *dot = memchr(symbol.text, '.', symbol.length);
    symbol = symbol_without_arguments(dot ? field_between(symbol.text, dot) : symbol);
    return field_is(symbol, FRAME_UNKNOWN) ||
           memmem(outermost->name, strlen(outermost->name), symbol.text, symbol.length);
}

struct error *addr2line_ask(struct addr2line *tool, const struct perf_frame *frame,
                            bool returns_here, const struct addr2line_function **functions,
                            size_t *count)
{
    *count = 0;
    struct module *module;
    TRY(find_module(tool, frame->module, &module));
    if (!module->answers)
        return NULL;
    ask(tool, module, field_of(""), strtoull(frame->address.text, NULL, 16) - returns_here);
    /* perf may have printed an offset in the file, or an address in the process. addr2line reads
     * lines of up to 100 bytes, and would answer a longer one twice. */
    uint64_t offset = frame->offset.length ? strtoull(frame->offset.text, NULL, 16) : 0;
    if (!fits(tool, frame->symbol) && offset && frame->symbol.length < 70)
        ask(tool, module, frame->symbol, offset - returns_here);
    *functions = tool->functions.items;
    *count = fits(tool, frame->symbol) ? tool->functions.count : 0;
    return NULL;
}
