/* image-names FILE [offsets|details]: names the hex addresses, or file offsets, on standard input
 * as the collector would, a line each, with inlined frames and lines. "-" stands for no name. Debug
 * files are sought beside FILE, and with offsets in /usr/lib/debug too. Details are each frame's
 * symbol, full path and first line. */
#include "base/memory.h"
#include "base/text.h"
#include "symbols/elf_file.h"
#include "symbols/image.h"

#include <fcntl.h>
#include <inttypes.h>

static int open_locally(void *context, enum debug_place place, const char *where)
{
    (void)context;
    return place != DEBUG_BY_SERVER ? open(where, O_RDONLY) : -1;
}

int main(int argc, char **argv)
{
    AUTO(free) char *path = argc >= 2 ? realpath(argv[1], NULL) : NULL;
    if (!path)
        return 2;
    elf_file_survive_truncation();
    bool offsets = argc > 2 && text_equal(argv[2], "offsets"), details = argc > 2 && !offsets;
    struct debug_source source = { .open = open_locally,
                                   .dirs = offsets ? "/usr/lib/debug" : NULL };
    AUTO(image_free) struct image *image = image_open(open(path, O_RDONLY), path, &source);
    for (uint64_t address; scanf("%" SCNx64, &address) == 1; fflush(stdout)) {
        struct source_frame frames[IMAGE_MAX_FRAMES];
        struct name_options all = { .inlines = true, .lines = true };
        bool placed = image && (!offsets || image_address_of_offset(image, address, &address));
        size_t count = placed ? image_name(image, address, all, frames, COUNT_OF(frames)) : 0;
        for (size_t i = 0; i < count; i++) {
            printf("%s%s", i ? ";" : "", frames[i].name);
            if (frames[i].file)
                printf(" (%s:%u)", text_basename(frames[i].file), frames[i].line);
            if (details && frames[i].file)
                printf(" %s %s:%u", frames[i].symbol ?: "-", frames[i].path ?: frames[i].file,
                       frames[i].first_line);
        }
        puts(count ? "" : "-");
    }
    return 0;
}
