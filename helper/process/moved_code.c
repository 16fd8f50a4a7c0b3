#include "process/moved_code.h"

#include "ipc/call.h"

#include <gelf.h>
#include <sys/param.h>

enum {
    MAX_SEGMENTS = 64,
    COMPARED_BYTES = 256,
    /* Some may hold a breakpoint, or padding. */
    COMPARED_PLACES = 4,
};

static bool load_segment(struct image *image, int index, GElf_Phdr *out)
{
    return gelf_getphdr(image_elf(image), index, out) && out->p_type == PT_LOAD;
}

/* The part of `copy` where its original has code. It is empty if there is none. */
static struct mapping original_part(const struct mapping *copy)
{
    struct mapping part = { .module = copy->original, .bias_known = true, .bias = copy->bias };
    GElf_Phdr segment;
    for (int i = 0; i < MAX_SEGMENTS && part.start >= part.end; i++) {
        if (!load_segment(module_image(copy->original), i, &segment) || !(segment.p_flags & PF_X))
            continue;
        uint64_t start = copy->bias + segment.p_vaddr;
        part.start = MAX(copy->start, start);
        part.end = MIN(copy->end, start + segment.p_filesz);
        part.offset = segment.p_offset + (part.start - start);
    }
    return part;
}

static bool holds_its_file(pid_t pid, const struct mapping *part)
{
    static const uint8_t zeros[COMPARED_BYTES];
    AUTO(close) int memory = call_make(part->module->all->calls, CALL_OPEN_MEMORY, pid, 0, NULL).fd;
    uint64_t stride = (part->end - part->start) / COMPARED_PLACES;
    size_t size = MIN(stride, COMPARED_BYTES), same = 0;
    for (size_t i = 0; i < COMPARED_PLACES; i++) {
        uint64_t at = part->start + i * stride;
        struct cursor file = image_bytes_at(module_image(part->module), at - part->bias);
        uint8_t live[COMPARED_BYTES];
        same += file.size >= size && pread(memory, live, size, (off_t)at) == (ssize_t)size &&
                memcmp(live, file.data, size) == 0 && memcmp(live, zeros, size) != 0;
    }
    return 2 * same >= COMPARED_PLACES;
}

static bool restore(struct mappings *all, pid_t pid, struct mapping part)
{
    if (!holds_its_file(pid, &part))
        return false;
    mappings_add(all, part);
    return true;
}

/* A copy may be announced before it is filled, so a mismatch settles nothing yet. */
static bool propose(struct mappings *all, pid_t pid, struct module *original, uint64_t bias)
{
    ARRAY_EACH (mapping, &all->sorted) {
        struct mapping copy = { mapping->start, mapping->end, .original = original, .bias = bias };
        struct mapping part = mapping->may_be_copy ? original_part(&copy) : (struct mapping){ 0 };
        if (part.start >= part.end)
            continue;
        mapping_set_original(mapping, original, bias);
        /* The list changes, so its other copies wait until they run. */
        if (restore(all, pid, part))
            return true;
    }
    return false;
}

/* Segments may begin in the same page of the file, so each is tried. */
static bool propose_by_segment(struct mappings *all, pid_t pid, const struct mapping *data)
{
    uint64_t page_mask = ~(sysconf(_SC_PAGESIZE) - 1ULL);
    struct image *image = module_image(data->module);
    GElf_Phdr segment;
    for (int i = 0; image && i < MAX_SEGMENTS; i++)
        if (load_segment(image, i, &segment) && !(segment.p_flags & PF_X) &&
            (segment.p_offset & page_mask) == data->offset &&
            propose(all, pid, data->module, data->start - (segment.p_vaddr & page_mask)))
            return true;
    return false;
}

/* The file whose code `mapping` is or may be, with its `bias` set; or NULL. */
static struct module *file_of(struct mapping *mapping)
{
    if (!mapping || mapping->may_be_copy)
        return mapping ? mapping->original : NULL;
    return mapping_image(mapping) ? mapping->module : NULL;
}

bool moved_code_add_mapping(struct mappings *all, pid_t pid, struct mapping added)
{
    if (added.start >= added.end)
        return added.module && propose_by_segment(all, pid, &added);
    /* A copy replaces its file's mapping, or lies beside what is left of it. */
    const struct mapping *before = mappings_find(all, added.start - 1);
    struct mapping *witness = before && before->may_be_copy ? &added : NULL;
    if (added.may_be_copy)
        witness = mappings_find(all, added.start + (added.end - added.start) / 2)
                      ?: mappings_find(all, added.start - 1);
    struct module *original = file_of(witness);
    uint64_t bias = original ? witness->bias : 0;
    mappings_add(all, added);
    return original && propose(all, pid, original, bias);
}

bool moved_code_settle(struct mappings *all, pid_t pid, uint64_t pc)
{
    struct mapping *copy = mappings_find(all, pc);
    struct mapping part = original_part(copy);
    mapping_set_original(copy, NULL, 0);
    return part.start < part.end && restore(all, pid, part);
}
