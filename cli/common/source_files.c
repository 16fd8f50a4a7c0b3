#include "common/source_files.h"

#include "analysis/code_origin.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "lines/source.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <sys/param.h>

enum {
    MAX_SOURCE_BYTES = 32 << 20,
    MAX_VISITED_FILES = 1000000,
    CONTEXT_LINES = 3,
    LONGEST_SHOWN_GAP = 12,
};

void source_search_release(struct source_search *search)
{
    ARRAY_EACH (directory, &search->directories)
        free(*directory);
    free(search->directories.items);
    *search = (struct source_search){ 0 };
}

struct error *source_search_add(struct source_search *search, const char *directory)
{
    AUTO(closedir) DIR *opened = opendir(directory);
    char *real = opened ? realpath(directory, NULL) : NULL;
    if (!real)
        return error_new(ERROR_USAGE, "cannot read the source directory %s: %s", directory,
                         strerror(errno));
    *ARRAY_PUSH(&search->directories) = real;
    return NULL;
}

void source_file_release(struct source_file *file)
{
    free(file->path);
    free(file->lines.items);
    buffer_release(&file->text);
    *file = (struct source_file){ 0 };
}

static bool has_source_extension(const char *path)
{
    static const char extensions[] =
        " C S adb asm c c++ cc cjs clj cljc cpp cppm cr cs cu cxx d dart def erb erl ex exs f f03"
        " f90 f95 fs go groovy h h++ hh hpp hrl hs hxx inc inl ipp java jl js jsx kt kts l lisp lua"
        " m mjs ml mm nim pas php phtml pl pm psgi pxd py pyx r rake rb rs ru s scala swift t tcc"
        " ts tsx v vala vb y zig ";
    const char *dot = strrchr(text_basename(path), '.');
    AUTO(free) char *word = xasprintf(" %s ", dot ? dot + 1 : "");
    return dot && !strchr(dot, ' ') && strstr(extensions, word);
}

static bool is_below(const char *path, const char *directory)
{
    size_t length = text_equal(directory, "/") ? 0 : strlen(directory);
    return strncmp(path, directory, length) == 0 && path[length] == '/';
}

static bool read_lines(const char *path, struct source_file *file)
{
    AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    AUTO(source_release) struct source source = { 0 };
    source_open(&source, fd);
    file->text.size = 0;
    for (struct field line; file->text.size <= MAX_SOURCE_BYTES && source_line(&source, &line);)
        buffer_add_string(&file->text, line.text);
    if (source.failure || file->text.size > MAX_SOURCE_BYTES)
        return false;
    for (size_t at = 0; at < file->text.size; at += strlen(file->text.data + at) + 1)
        *ARRAY_PUSH(&file->lines) = file->text.data + at;
    return true;
}

/* It is judged by where the descriptor leads, so no link can be swapped in meanwhile. O_PATH does
 * nothing to a device or a pipe. `directory` is NULL for anywhere. */
static bool try_file(const char *path, const char *directory, struct source_file *file)
{
    AUTO(close) int fd = open(path, O_PATH | O_CLOEXEC);
    AUTO(free) char *link = xasprintf("/proc/self/fd/%d", fd);
    char real[PATH_MAX] = "", start[3];
    struct stat facts;
    if (fd < 0 || fstat(fd, &facts) < 0 || !S_ISREG(facts.st_mode) || !facts.st_size ||
        readlink(link, real, sizeof(real) - 1) <= 0 || (directory && !is_below(real, directory)))
        return false;
    if (!has_source_extension(real) &&
        !(file_read_text(AT_FDCWD, link, start, sizeof(start)) && text_equal(start, "#!")))
        return false;
    if (facts.st_size > MAX_SOURCE_BYTES || !read_lines(link, file))
        return false;
    file->path = xstrdup(real);
    return true;
}

/* A class file names only "Main.java", but its package is the path. The caller frees it. */
static char *path_of(const struct function *function)
{
    const char *path = function->path ?: function->file, *name = function->name;
    if (text_starts_with(path, "file://"))
        return xstrdup(path + strlen("file://"));
    const char *method = strrchr(name, '.');
    const char *class = method ? memrchr(name, '.', method - name) : NULL;
    if (!class || strchr(path, '/') || function->kind == FUNCTION_KIND_NATIVE)
        return xstrdup(path);
    char *joined = xasprintf("%.*s/%s", (int)(class - name), name, path);
    for (char *at = joined; at < joined + (class - name); at++)
        *at = *at == '.' ? '/' : *at;
    return joined;
}

/* How many whole names the two paths end in alike. */
static unsigned common_ending(const char *a, const char *b)
{
    unsigned names = 0;
    for (size_t i = strlen(a), j = strlen(b);; i--, j--) {
        bool a_starts = !i || a[i - 1] == '/', b_starts = !j || b[j - 1] == '/';
        names += a_starts && b_starts;
        if (!i || !j || a[i - 1] != b[j - 1])
            return names;
    }
}

struct match {
    char *path;
    const char *directory;
    unsigned names, ties;
};

static void find_best(const char *directory, const char *wanted, struct match *best)
{
    FTS *walk = fts_open((char *[]){ (char *)directory, NULL },
                         FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    FTSENT *entry;
    for (size_t seen = 0; walk && seen < MAX_VISITED_FILES && (entry = fts_read(walk)); seen++) {
        if (entry->fts_info == FTS_D && entry->fts_level && text_equal(entry->fts_name, ".git"))
            fts_set(walk, entry, FTS_SKIP);
        if (entry->fts_info == FTS_D || entry->fts_info == FTS_DP)
            continue;
        unsigned names = common_ending(entry->fts_path, wanted);
        best->ties += names && names == best->names && directory == best->directory;
        if (names > best->names) {
            free(best->path);
            *best = (struct match){ xstrdup(entry->fts_path), directory, names, 0 };
        }
    }
    if (walk)
        fts_close(walk);
}

/* The usual case, which needs no walk: the directory is a copy of one that the path goes through.
 */
static bool try_endings(const struct source_search *search, const char *wanted,
                        struct source_file *file)
{
    for (const char *rest = wanted, *slash; (slash = strchr(rest, '/')); rest = slash + 1)
        ARRAY_EACH (directory, &search->directories) {
            AUTO(free) char *path = xasprintf("%s/%s", *directory, rest);
            if (try_file(path, *directory, file))
                return true;
        }
    return false;
}

struct error *source_file_read(const struct source_search *search, const struct function *function,
                               struct source_file *file)
{
    if (!function->file)
        return error_new(ERROR_NOT_FOUND, "the profile names no source file for %s",
                         function->name);
    AUTO(free) char *wanted = path_of(function);
    if (try_endings(search, wanted, file))
        return NULL;
    struct match best = { 0 };
    ARRAY_EACH (directory, &search->directories)
        find_best(*directory, wanted, &best);
    AUTO(free) char *found = best.path;
    /* A file that has only its name in common may be any other main.c or __init__.py. */
    bool is_weak = best.names == 1 && strchr(wanted, '/');
    if (is_weak && search->may_leave_directories && try_file(wanted, NULL, file))
        return NULL;
    if (is_weak && code_origin_of(function) < CODE_OWN)
        free(take(&found));
    if (found && best.ties) {
        /* Of those that are alike, one at the top is what a bare name means. */
        AUTO(free) char *top = xasprintf("%s/%s", best.directory, text_basename(wanted));
        if (best.names == 1 && try_file(top, best.directory, file))
            return NULL;
        return error_new(ERROR_NOT_FOUND,
                         "%u files below %s could be %s: give the right one's directory to "
                         "--source-dir",
                         best.ties + 1, best.directory, wanted);
    }
    if (found && try_file(found, best.directory, file))
        return NULL;
    if (search->may_leave_directories &&
        (try_file(wanted, NULL, file) || try_file(function->file, NULL, file)))
        return NULL;
    return error_new(ERROR_NOT_FOUND, "found no source file %s: give its tree to --source-dir",
                     wanted);
}

char *source_file_doubt(const struct source_file *file, const struct function_lines *function,
                        uint64_t end_ns)
{
    struct stat facts;
    if (function->lines.items[function->lines.count - 1].line > file->lines.count)
        return xasprintf("%s has only %zu lines, so it is not the version that ran", file->path,
                         file->lines.count);
    if (end_ns && stat(file->path, &facts) == 0 &&
        (uint64_t)facts.st_mtime > end_ns / NS_PER_SECOND + 1)
        return xasprintf("%s was written after the profile, so its lines may have moved",
                         file->path);
    return NULL;
}

static void add_plain_rows(source_rows *rows, uint64_t first, uint64_t end,
                           const struct source_file *file)
{
    for (uint64_t line = MAX(first, 1); line < end && line <= file->lines.count; line++)
        *ARRAY_PUSH(rows) = (struct line_weight){ .line = line };
}

source_rows source_file_rows(const struct source_file *file, const struct function_lines *function)
{
    source_rows rows = { 0 };
    uint64_t next = 0;
    ARRAY_EACH (line, &function->lines) {
        uint32_t first = function->function.first_line;
        if (line->line && !next)
            next =
                first && first <= line->line ? first : line->line - MIN(line->line, CONTEXT_LINES);
        if (line->line > next + LONGEST_SHOWN_GAP) {
            add_plain_rows(&rows, next, next + CONTEXT_LINES, file);
            next = line->line - CONTEXT_LINES;
        }
        add_plain_rows(&rows, next, line->line, file);
        *ARRAY_PUSH(&rows) = *line;
        next = line->line ? (uint64_t)line->line + 1 : 0;
    }
    if (next)
        add_plain_rows(&rows, next, next + CONTEXT_LINES, file);
    return rows;
}
