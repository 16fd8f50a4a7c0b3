/* The parts of devices that lie below another one, such as an LVM volume or a RAID. A request to
 * the upper device is queued again for them, and must not count twice. */
#pragma once

#include "kinds/disk/block_requests.h"

struct lower_part {
    uint32_t device;
    uint64_t start, end;
};

/* Set `root`, and leave the rest zero. */
struct lower_devices {
    const char *root; /* of sysfs */
    struct map known;
    ARRAY(struct lower_part) parts;
};

void lower_devices_release(struct lower_devices *devices);

/* The device is numbered as within the kernel. */
bool lower_devices_have(struct lower_devices *devices, struct block_range range);
