#include "runtimes/remote.h"

#include <string.h>
#include <sys/param.h>

void remote_forget(struct remote *remote, int fd)
{
    remote->fd = fd;
    remote->failed = false;
    remote->reads = 0;
    remote->kept = remote->latest = 0;
}

size_t remote_read_some(struct remote *remote, uint64_t address, void *out, size_t size)
{
    remote->reads++;
    ssize_t got = size && address <= INT64_MAX ? pread(remote->fd, out, size, (off_t)address) : 0;
    return MAX(got, 0);
}

static bool read_directly(struct remote *remote, uint64_t address, void *out, size_t size)
{
    return remote_read_some(remote, address, out, size) == size;
}

static const uint8_t *page_at(struct remote *remote, uint64_t address)
{
    size_t count = MIN(remote->kept, REMOTE_KEPT_PAGES);
    if (count && remote->page_address[remote->latest] == address)
        return remote->page[remote->latest];
    for (size_t i = 0; i < count; i++)
        if (remote->page_address[i] == address)
            return remote->page[remote->latest = i];
    size_t oldest = remote->kept % REMOTE_KEPT_PAGES;
    if (!address || !read_directly(remote, address, remote->page[oldest], REMOTE_PAGE_BYTES))
        return NULL;
    remote->kept++;
    remote->page_address[oldest] = address;
    return remote->page[remote->latest = oldest];
}

static bool read_by_pages(struct remote *remote, uint64_t address, uint8_t *out, size_t size)
{
    while (size) {
        size_t offset = address % REMOTE_PAGE_BYTES, part = MIN(size, REMOTE_PAGE_BYTES - offset);
        const uint8_t *page = page_at(remote, address - offset);
        if (!page)
            return false;
        memcpy(out, page + offset, part);
        address += part;
        out += part;
        size -= part;
    }
    return true;
}

bool remote_read(struct remote *remote, uint64_t address, void *out, size_t size)
{
    if (size > REMOTE_PAGE_BYTES ? read_directly(remote, address, out, size)
                                 : read_by_pages(remote, address, out, size))
        return true;
    memset(out, 0, size);
    remote->failed = true;
    return false;
}

bool remote_string(struct remote *remote, uint64_t address, char *out, size_t size)
{
    /* A page at a time, as the next one may not be mapped. */
    for (size_t done = 0, part; done < size - 1; done += part) {
        part = MIN(size - 1 - done, REMOTE_PAGE_BYTES - (address + done) % REMOTE_PAGE_BYTES);
        if (!remote_read(remote, address + done, out + done, part))
            return false;
        if (memchr(out + done, '\0', part))
            return true;
    }
    out[size - 1] = '\0';
    return true;
}
