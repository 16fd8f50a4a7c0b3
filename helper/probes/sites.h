/* Where to probe a function so as to see each call begin and end.
 *
 * The kernel's return probes replace the return address, which kills a program that unwinds
 * through it. So plain probes go on the return instructions, and on those of whatever the function
 * jumps on to. One in the middle of an instruction would corrupt the target: code is probed only if
 * all of it can be accounted for. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "base/memory.h"
#include "symbols/eh_frame.h"
#include "symbols/image.h"

/* All zeros is empty. */
struct sites {
    ARRAY(struct site_of_probe {
        uint64_t address;
        unsigned flags; /* enum probe_flag */
    }) all;
    struct map followed;  /* by where code starts: what came of reading it */
    struct map jumped_to; /* a set of addresses */
};

/* Adds a function of the image, whose `end` equals its `start` if its symbol has no size. The error
 * says what about the function stands in the way. */
struct error *sites_add(struct sites *sites, struct image *image, struct address_range function);

void sites_release(struct sites *sites);
DEFINE_AUTO_VALUE(sites_release, struct sites)
