#include "inspect/inspection.h"

#include "base/clock.h"
#include "base/text.h"
#include "inspect/languages.h"
#include "inspect/memory_methods.h"
#include "inspect/programs.h"
#include "ipc/call.h"
#include "ipc/output.h"
#include "os/procfs.h"
#include "targets/process_access.h"

#include <fcntl.h>
#include <inttypes.h>

enum {
    MAX_MODULES = 4096,
};

struct surveyed_file {
    char *path;
    uint32_t file; /* 0 if out of reach */
    bool is_the_hosts, is_mapped;
    /* Of its largest executable mapping: V8 maps a part of its file a second time. */
    uint64_t start, size, offset;
};

struct survey {
    struct files files;
    struct mapper mapper;
    ARRAY(struct surveyed_file) modules;
    uint64_t generated_bytes;
    pid_t inner_pid;
};

static const char *const unwinding_words[] = {
    [UNWINDING_NONE] = "none: stacks pass through it only if it keeps frame pointers",
    [UNWINDING_EH_FRAME] = ".eh_frame",
    [UNWINDING_DEBUG_FRAME] = ".debug_frame",
    [UNWINDING_GO] = "Go's tables",
};

static const char *const symbols_words[] = {
    [SYMBOLS_NONE] = "none",
    [SYMBOLS_EXPORTED] = "exported ones only",
    [SYMBOLS_ALL] = "all",
    [SYMBOLS_SEPARATE] = "all, from a debug file",
    [SYMBOLS_EMBEDDED] = "all, from MiniDebugInfo",
    [SYMBOLS_GO] = "Go's tables",
};

static const char *const dwarf_words[] = {
    [DWARF_NONE] = "none: no inlined frames or lines",
    [DWARF_INCOMPLETE] = "unusable: its shared dwz file is missing",
    [DWARF_OWN] = "DWARF",
    [DWARF_SEPARATE] = "DWARF, from a debug file",
    [DWARF_GO] = "Go's tables",
};

static void write_detail(const char *topic, const char *text)
{
    output_text(MESSAGE_PLAN, "    %-12s%s", topic, text);
}

static void write_remedies(const struct inspector *inspector, const struct surveyed_file *module,
                           struct module_contents found, const char *build_id)
{
    if (found.unwinding == UNWINDING_NONE)
        write_detail("remedy", "build it with -fasynchronous-unwind-tables");
    if (found.symbols > SYMBOLS_EXPORTED && found.dwarf > DWARF_INCOMPLETE)
        return;
    AUTO(free)
    char *by_hand = xasprintf("put its debug file on this host at %.*s/.build-id/%.2s/%s.debug",
                              (int)strcspn(inspector->debug_dirs, ":"), inspector->debug_dirs,
                              build_id, build_id + strnlen(build_id, 2));
    bool stripped = found.symbols != SYMBOLS_ALL;
    const char *remedy = found.dwarf == DWARF_INCOMPLETE
                             ? "install the file that .gnu_debugaltlink names"
                         : stripped && *build_id ? by_hand
                                                 : "build it with -g, and do not strip it";
    if (module->is_the_hosts)
        output_add(&(struct message){
            MESSAGE_ORIGIN,
            .origin = { .frame = remedy, .path = module->path, .build_id = build_id } });
    else
        write_detail("remedy", remedy);
}

static void write_module(const struct inspector *inspector, const struct surveyed_file *module)
{
    AUTO(buffer_release) struct buffer path = { 0 };
    text_add_printable(&path, module->path);
    output_text(MESSAGE_PLAN, "  %s", buffer_text(&path));

    struct inspected of = { inspector, module->file };
    struct debug_source source = inspector_source(&of);
    int fd = module->is_mapped
                 ? call_make(inspector->calls, CALL_OPEN_MAPPED, module->file, 0, NULL).fd
                 : source.open(source.context, DEBUG_IN_TARGET, module->path);
    AUTO(image_free) struct image *image = fd < 0 ? NULL : image_open(fd, module->path, &source);
    if (!image) {
        write_detail("unreadable", fd < 0 && module->is_mapped
                                       ? "it was deleted or is out of reach; root can read it"
                                       : "it is no ELF file");
        return;
    }
    inspector_await(inspector, image);
    struct module_contents found = image_contents(image);
    const char *build_id = image_build_id(image);
    write_detail("build id", *build_id ? build_id : "none");
    write_detail("unwind data", unwinding_words[found.unwinding]);
    write_detail("symbols", symbols_words[found.symbols]);
    write_detail("debug info", dwarf_words[found.dwarf]);
    write_remedies(inspector, module, found, build_id);
}

static void write_runtimes(const struct inspector *inspector, const struct survey *survey)
{
    AUTO(close) int memory = call_make(inspector->calls, CALL_OPEN_MEMORY, 0, 0, NULL).fd;
    size_t found = 0;
    struct memory_facts facts = { 0 };
    ARRAY_EACH (module, &survey->modules) {
        int fd = call_make(inspector->calls, CALL_OPEN_MAPPED, module->file, 0, NULL).fd;
        AUTO(image_free) struct image *image = fd < 0 ? NULL : image_open(fd, module->path, NULL);
        uint64_t linked_at;
        if (!image || !image_address_of_offset(image, module->offset, &linked_at))
            continue;
        struct runtime_target target = { .pid = survey->mapper.tid,
                                         .image = image,
                                         .path = module->path,
                                         .bias = module->start - linked_at,
                                         .calls = inspector->calls };
        found += languages_report(target, memory);
        memory_methods_learn(&facts, target, memory);
    }
    if (!found)
        output_text(MESSAGE_PLAN, "  no language runtime: a profile shows native frames");
    memory_methods_report(facts);
}

static void write_survey(const struct inspector *inspector, void *context)
{
    const struct survey *survey = context;
    write_runtimes(inspector, survey);
    ARRAY_EACH (module, &survey->modules)
        write_module(inspector, module);
    if (survey->generated_bytes)
        output_text(MESSAGE_PLAN,
                    "  %" PRIu64 " KB of memory for generated code, which /tmp/perf-%d.map or a "
                    "jitdump can name",
                    survey->generated_bytes >> 10, survey->inner_pid);
}

/* A file in a container, or one that has been replaced, is not what the host's package holds. */
static bool is_the_hosts(struct files *files, uint32_t file, const char *path)
{
    AUTO(close) int fd = files_open(files, file);
    struct stat mapped, named;
    return fd >= 0 && fstat(fd, &mapped) == 0 && stat(path, &named) == 0 &&
           mapped.st_dev == named.st_dev && mapped.st_ino == named.st_ino;
}

static void add_mapping(void *context, struct mapped_range *range)
{
    struct survey *survey = context;
    if (!*range->path)
        survey->generated_bytes += range->end - range->start;
    if (*range->path != '/' || survey->modules.count == MAX_MODULES)
        return;
    struct surveyed_file module = { .file = files_add(&survey->files, &survey->mapper, range),
                                    .is_mapped = true,
                                    .start = range->start,
                                    .size = range->end - range->start,
                                    .offset = range->offset };
    module.is_the_hosts = is_the_hosts(&survey->files, module.file, range->path);
    ARRAY_EACH (known, &survey->modules) {
        if (known->file != module.file || !text_equal(known->path, range->path))
            continue;
        module.path = known->path;
        if (module.size > known->size)
            *known = module;
        return;
    }
    module.path = xstrdup(range->path);
    *ARRAY_PUSH(&survey->modules) = module;
}

static void survey_release(struct survey *survey)
{
    ARRAY_EACH (module, &survey->modules)
        free(module->path);
    free(survey->modules.items);
    root_release(survey->mapper.root);
    files_release(&survey->files);
}
DEFINE_AUTO_VALUE(survey_release, struct survey)

static struct error *run(const struct collector_arguments *arguments)
{
    pid_t pid;
    if (sscanf(arguments->request, "pid=%d", &pid) != 1)
        return error_new(ERROR_USAGE, "a survey takes request=pid=N");
    AUTO(close) int dir = -1;
    struct process_facts facts;
    TRY(procfs_open(pid, &dir));
    TRY(procfs_facts(dir, &facts));
    if (!monitor_facts()->may_read_others)
        TRY(procfs_check_readable(dir, pid, (struct identity){ geteuid(), getegid() }));
    AUTO(survey_release)
    struct survey survey = { .mapper = { pid, NULL, facts.user, clock_wall_ns() },
                             .inner_pid = facts.inner_pid };
    files_init(&survey.files);
    error_free(root_of_process(pid, &survey.mapper.root, &facts.stack_start));
    TRY(maps_each(
        (struct maps_file){ process_open(dir, pid, PROC_MAPS), root_path(survey.mapper.root) },
        add_mapping, &survey));
    output_text(MESSAGE_PLAN, "%s (pid %d) runs code of %zu files", facts.comm, pid,
                survey.modules.count);
    output_flush();
    AUTO(close) int memory = process_open(dir, pid, PROC_MEMORY);
    return inspection_run(arguments, &survey.files, memory, write_survey, &survey);
}

static void write_file(const struct inspector *inspector, void *path)
{
    write_module(inspector, &(struct surveyed_file){ path, .is_the_hosts = true });
}

static struct error *run_on_file(const struct collector_arguments *arguments)
{
    struct files files;
    files_init(&files);
    struct error *err =
        inspection_run(arguments, &files, -1, write_file, (char *)arguments->request);
    files_release(&files);
    return err;
}

int inspect_survey(const struct collector_arguments *arguments)
{
    if (*arguments->request == '/')
        return output_exit_status(run_on_file(arguments));
    if (strstr(arguments->request, "dryrun=yes"))
        return output_exit_status(programs_list(arguments));
    return output_exit_status(run(arguments));
}
