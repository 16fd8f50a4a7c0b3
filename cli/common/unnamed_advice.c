#include "common/unnamed_advice.h"

#include "common/shell_word.h"

#include "analysis/unnamed.h"
#include "base/file.h"

#include <fcntl.h>

#define NOTEWORTHY_SHARE 0.1

enum {
    HEAD_BYTES = 8192, /* linkers put the build id just after the program headers */
    MAX_BUILD_ID_BYTES = 64,
};

/* The profile may be of a container, of another host, or of an earlier version. */
static bool is_here(struct module_file module)
{
    unsigned char id[MAX_BUILD_ID_BYTES], head[HEAD_BYTES];
    size_t length = 0;
    for (const char *hex = module.build_id ?: ""; length < sizeof(id) && hex[0] && hex[1]; hex += 2)
        id[length++] = strtoul((char[]){ hex[0], hex[1], '\0' }, NULL, 16);
    struct stat facts;
    if (!length || !module.path || stat(module.path, &facts) < 0 || !S_ISREG(facts.st_mode))
        return false;
    AUTO(close) int fd = open(module.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    ssize_t size = fd < 0 ? -1 : read(fd, head, sizeof(head));
    return size > 0 && memmem(head, size, id, length);
}

char *unnamed_advice(const struct profile *profile)
{
    struct unnamed unnamed =
        profile->info.quality.unnamed ? unnamed_in(profile) : (struct unnamed){ 0 };
    if (unnamed.share < NOTEWORTHY_SHARE)
        return NULL;
    struct buffer text = { 0 };
    AUTO(buffer_release) struct buffer paths = { 0 };
    buffer_printf(&text, "%.0f%% of the profile is in functions without names",
                  100 * unnamed.share);
    bool all_are_here = unnamed.file_count;
    for (const struct unnamed_file *file = unnamed.files; file < unnamed.files + unnamed.file_count;
         file++) {
        buffer_printf(&text, file == unnamed.files ? ", in %s" : ", %s", file->name);
        if (unnamed.file_count > 1)
            buffer_printf(&text, " (%.0f%%)", 100 * file->share);
        all_are_here &= is_here(file->module);
        buffer_add_char(&paths, ' ');
        shell_word_add(&paths, file->module.path ?: "");
    }
    if (all_are_here)
        buffer_printf(&text, ": 'pmflamegraph doctor%s' says how to get them", buffer_text(&paths));
    else
        buffer_add_text(&text, ": on the profiled host, 'pmflamegraph doctor' with the same target "
                               "says how to get them");
    return buffer_take_text(&text);
}
