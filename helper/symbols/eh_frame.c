#include "symbols/eh_frame.h"

#include "symbols/address_order.h"

#include <dwarf.h>

enum {
    MAX_CIE_HEAD_BYTES = 64
};

struct eh_frame {
    const struct elf_file *file;
    struct cursor entries;
    uint64_t entries_address;
    /* The linker's sorted index in .eh_frame_hdr, or else our own. */
    struct cursor index;
    uint64_t index_base;
    ARRAY(struct address_range) scanned;
};

struct index_row {
    int32_t start, entry;
};

/* `base` is the address of the cursor's first byte. */
static uint64_t read_pointer(const struct elf_file *file, struct cursor *in, uint64_t base,
                             uint8_t encoding)
{
    uint64_t origin = (encoding & 0x70) == DW_EH_PE_pcrel ? base + in->offset : 0;
    switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
        return origin + elf_file_word(file, in);
    case DW_EH_PE_udata4:
        return origin + cursor_u32(in);
    case DW_EH_PE_sdata4:
        return origin + (int32_t)cursor_u32(in);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return origin + cursor_u64(in);
    default:
        in->overrun = true;
        return 0;
    }
}

/* How the entries that share the CIE at `offset` write their addresses. */
static uint8_t address_encoding(const struct eh_frame *frames, uint64_t offset)
{
    struct cursor in = frames->entries;
    cursor_seek(&in, offset);
    cursor_bytes(&in, 9); /* length, id, version */
    /* It is read again for each entry, so an endless one must not be followed. */
    in = cursor_slice(
        &in, cursor_left(&in) < MAX_CIE_HEAD_BYTES ? cursor_left(&in) : MAX_CIE_HEAD_BYTES, 1);
    const char *augmentation = cursor_string(&in);
    if (*augmentation != 'z')
        return DW_EH_PE_absptr;
    for (int field = 0; field < 4; field++)
        cursor_varint(&in); /* two alignments, the return register, the augmentation's length */
    for (augmentation++; *augmentation && !in.overrun; augmentation++) {
        if (*augmentation == 'R')
            return cursor_u8(&in);
        if (*augmentation == 'L')
            cursor_u8(&in);
        if (*augmentation == 'P')
            read_pointer(frames->file, &in, 0, cursor_u8(&in));
    }
    return DW_EH_PE_absptr;
}

/* False for a CIE, and for an entry that covers nothing. */
static bool read_entry(const struct eh_frame *frames, uint64_t offset, struct address_range *out)
{
    struct cursor in = frames->entries;
    cursor_seek(&in, offset);
    cursor_u32(&in); /* length */
    uint32_t back_to_cie = cursor_u32(&in);
    if (!back_to_cie)
        return false;
    uint8_t encoding = address_encoding(frames, offset + 4 - back_to_cie);
    out->start = read_pointer(frames->file, &in, frames->entries_address, encoding);
    out->end = out->start + read_pointer(frames->file, &in, 0, encoding & 0x0f);
    return !in.overrun && out->start < out->end;
}

static bool use_linkers_index(struct eh_frame *frames)
{
    const GElf_Phdr *segment = elf_file_segment(frames->file, PT_GNU_EH_FRAME);
    if (!segment)
        return false;
    struct cursor in = elf_file_bytes_at(frames->file, segment->p_vaddr);
    struct {
        uint8_t version, address_encoding, count_encoding, row_encoding;
    } header;
    cursor_copy(&in, &header, sizeof(header));
    frames->index_base = segment->p_vaddr;
    frames->entries_address =
        read_pointer(frames->file, &in, segment->p_vaddr, header.address_encoding);
    frames->entries = elf_file_bytes_at(frames->file, frames->entries_address);
    uint64_t count = read_pointer(frames->file, &in, 0, header.count_encoding);
    if (!in.overrun && header.version == 1 &&
        header.row_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        frames->index = cursor_slice(&in, count, sizeof(struct index_row));
    return frames->index.size > 0;
}

static void scan_section(struct eh_frame *frames)
{
    const struct elf_section *section = elf_file_section(frames->file, ".eh_frame");
    if (!section)
        return;
    frames->entries = section->bytes;
    frames->entries_address = section->header.sh_addr;
    for (struct cursor in = frames->entries; cursor_left(&in);) {
        size_t offset = in.offset;
        struct address_range range;
        if (cursor_slice(&in, cursor_u32(&in), 1).size && read_entry(frames, offset, &range))
            *ARRAY_PUSH(&frames->scanned) = range;
    }
    ADDRESS_SORT(&frames->scanned);
}

struct eh_frame *eh_frame_new(const struct elf_file *file)
{
    struct eh_frame *frames = xcalloc(1, sizeof(*frames));
    frames->file = file;
    if (!use_linkers_index(frames))
        scan_section(frames);
    return frames;
}

void eh_frame_free(struct eh_frame *frames)
{
    if (frames)
        free(frames->scanned.items);
    free(frames);
}

size_t eh_frame_count(const struct eh_frame *frames)
{
    return frames->index.size / sizeof(struct index_row) + frames->scanned.count;
}

static struct index_row index_row(const struct eh_frame *frames, size_t at)
{
    struct index_row row;
    memcpy(&row, frames->index.data + at * sizeof(row), sizeof(row));
    return row;
}

bool eh_frame_floor(const struct eh_frame *frames, uint64_t address, struct address_range *out)
{
    if (!frames->index.size) {
        const struct address_range *range = ADDRESS_FLOOR(&frames->scanned, address);
        if (range)
            *out = *range;
        return range != NULL;
    }
    size_t low = 0, high = eh_frame_count(frames);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (frames->index_base + index_row(frames, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return false;
    uint64_t entry = frames->index_base + index_row(frames, low - 1).entry;
    return read_entry(frames, entry - frames->entries_address, out) && out->start <= address;
}
