/* Finds and reads the source file that a profile names. Whoever runs a program chooses those
 * names, so they are not trusted. */
#pragma once

#include "analysis/function_lines.h"
#include "base/error.h"
#include "base/memory.h"
#include "model/frame.h"

/* All zeros finds nothing. */
struct source_search {
    ARRAY(char *) directories;  /* without symbolic links */
    bool may_leave_directories; /* also tries the path as the profile has it; not for a server */
};

void source_search_release(struct source_search *search);
DEFINE_AUTO_VALUE(source_search_release, struct source_search)

/* Fails unless it is a directory. */
struct error *source_search_add(struct source_search *search, const char *directory);

/* All zeros is empty. */
struct source_file {
    char *path;
    ARRAY(const char *) lines; /* line 1 is at 0. They may be in any encoding. */
    struct buffer text;
};

void source_file_release(struct source_file *file);
DEFINE_AUTO_VALUE(source_file_release, struct source_file)

/* Takes the file below the directories whose path ends most like the function's. No `..` or link
 * leads out of them. It reads only regular files of at most 32 MiB that have the extension of a
 * programming language or start with #!. Otherwise the error is an ERROR_NOT_FOUND. */
struct error *source_file_read(const struct source_search *search, const struct function *function,
                               struct source_file *file);

/* A sentence on why the file may not be the one that ran until `end_ns`, or NULL. The caller frees
 * it. */
char *source_file_doubt(const struct source_file *file, const struct function_lines *function,
                        uint64_t end_ns);

typedef ARRAY(struct line_weight) source_rows;

/* The lines to show, in order: from the function's start to a little past its last line with
 * weight, less the middle of long gaps. An empty file leaves only those with weight. The caller
 * frees `items`. */
source_rows source_file_rows(const struct source_file *file, const struct function_lines *function);
