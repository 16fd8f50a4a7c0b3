#include "kinds/disk/lower_devices.h"

#include "base/file.h"

#include <glob.h>

enum {
    MINOR_BITS = 20
};

void lower_devices_release(struct lower_devices *devices)
{
    map_release(&devices->known);
    free(devices->parts.items);
}

static uint64_t read_beside_holders(const char *holder, const char *name, long otherwise)
{
    AUTO(free)
    char *path = xasprintf("%.*s/%s", (int)(strstr(holder, "/holders/") - holder), holder, name);
    return file_read_number(path, otherwise);
}

/* A request names the whole disk, and a sector from its start. */
static void read_parts(struct lower_devices *devices, uint32_t device)
{
    AUTO(free)
    char *pattern = xasprintf("%s/dev/block/%u:%u/{,*/}holders/*", devices->root,
                              device >> MINOR_BITS, device & ((1U << MINOR_BITS) - 1));
    glob_t found = { 0 };
    glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        uint64_t start = read_beside_holders(found.gl_pathv[i], "start", 0);
        *ARRAY_PUSH(&devices->parts) =
            (struct lower_part){ device, start,
                                 start + read_beside_holders(found.gl_pathv[i], "size", 0) };
    }
    globfree(&found);
}

bool lower_devices_have(struct lower_devices *devices, struct block_range range)
{
    if (!map_number(&devices->known, range.device))
        read_parts(devices, range.device);
    map_set_number(&devices->known, range.device, 1);
    ARRAY_EACH (part, &devices->parts)
        if (part->device == range.device && range.sector >= part->start && range.sector < part->end)
            return true;
    return false;
}
