#include "symbols/inflation.h"

#include "base/cleanup.h"
#include "base/memory.h"

#include <elf.h>
#include <isa-l/igzip_lib.h>
#include <sys/param.h>
#include <zstd.h>

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

enum {
    /* At each stop the inflater saves its window of 32 KB. */
    STEP_BYTES = 128 << 10
};

static bool advance_zlib(struct inflation *inflation, uint64_t end)
{
    if (inflation->size > UINT32_MAX || inflation->in.size > UINT32_MAX)
        return false;
    struct inflate_state *zlib = inflation->zlib;
    if (!zlib) {
        zlib = inflation->zlib = xmalloc(sizeof(*zlib));
        isal_inflate_init(zlib);
        zlib->crc_flag = ISAL_ZLIB;
        zlib->next_in = (uint8_t *)inflation->in.data;
        zlib->avail_in = inflation->in.size;
    }
    end = MIN(MAX(end, inflation->done + STEP_BYTES), inflation->size);
    zlib->next_out = inflation->out + inflation->done;
    zlib->avail_out = end - inflation->done;
    inflation->done = end;
    return isal_inflate(zlib) == ISAL_DECOMP_OK && !zlib->avail_out &&
           (end < inflation->size || zlib->block_state == ISAL_BLOCK_FINISH);
}

/* These are fast enough to be done at once. */
static bool finish_other(struct inflation *inflation)
{
    struct cursor in = inflation->in;
    inflation->done = inflation->size;
    if (inflation->compression == ELFCOMPRESS_ZSTD)
        return ZSTD_decompress(inflation->out, inflation->size, in.data, in.size) ==
               inflation->size;
    if (inflation->compression || inflation->size != in.size)
        return false;
    memcpy(inflation->out, in.data, in.size);
    return true;
}

bool inflation_advance(struct inflation *inflation, uint64_t end)
{
    if (!inflation->damaged && inflation->done < MIN(end, inflation->size))
        inflation->damaged = inflation->compression == ELFCOMPRESS_ZLIB
                                 ? !advance_zlib(inflation, end)
                                 : !finish_other(inflation);
    if (inflation->damaged || inflation->done == inflation->size)
        inflation_release(inflation);
    return !inflation->damaged;
}

void inflation_release(struct inflation *inflation)
{
    free(take(&inflation->zlib));
}
