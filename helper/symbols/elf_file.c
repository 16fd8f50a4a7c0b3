#include "symbols/elf_file.h"

#include "base/text.h"

#include <signal.h>
#include <sys/mman.h>

enum {
    MAX_HEADERS = 1 << 16
};

static struct cursor bytes_at_offset(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    struct cursor all = file->bytes;
    cursor_seek(&all, offset);
    return cursor_slice(&all, size < cursor_left(&all) ? size : cursor_left(&all), 1);
}

static void read_segments(struct elf_file *file)
{
    GElf_Phdr segment;
    for (int i = 0; i < MAX_HEADERS && gelf_getphdr(file->elf, i, &segment); i++)
        *ARRAY_PUSH(&file->segments) = segment;
}

static void read_sections(struct elf_file *file)
{
    GElf_Shdr header;
    for (size_t i = 0; i < MAX_HEADERS && gelf_getshdr(elf_getscn(file->elf, i), &header); i++) {
        uint64_t size = header.sh_type == SHT_NOBITS ? 0 : header.sh_size;
        *ARRAY_PUSH(&file->sections) = (struct elf_section){
            .header = header,
            .bytes = bytes_at_offset(file, header.sh_offset, size),
        };
    }
    size_t index;
    struct cursor names = { 0 };
    if (elf_getshdrstrndx(file->elf, &index) == 0 && index < file->sections.count)
        names = file->sections.items[index].bytes;
    ARRAY_EACH (section, &file->sections)
        section->name = string_table_at(names, section->header.sh_name);
}

void build_id_format(struct cursor id, char text[BUILD_ID_TEXT_BYTES])
{
    if (cursor_left(&id) <= BUILD_ID_MAX_BYTES)
        while (cursor_left(&id)) {
            uint8_t byte = cursor_u8(&id);
            *text++ = "0123456789abcdef"[byte >> 4];
            *text++ = "0123456789abcdef"[byte & 15];
        }
    *text = '\0';
}

static void find_build_id(struct elf_file *file, struct cursor notes, uint64_t alignment)
{
    size_t mask = alignment == 8 ? 7 : 3;
    while (!file->build_id[0] && cursor_left(&notes)) {
        Elf32_Nhdr note;
        cursor_copy(&notes, &note, sizeof(note));
        struct cursor owner = cursor_slice(&notes, note.n_namesz, 1);
        cursor_bytes(&notes, -notes.offset & mask);
        struct cursor contents = cursor_slice(&notes, note.n_descsz, 1);
        cursor_bytes(&notes, -notes.offset & mask);
        if (note.n_type == NT_GNU_BUILD_ID && text_equal(cursor_string(&owner), ELF_NOTE_GNU))
            build_id_format(contents, file->build_id);
    }
}

/* Sections come first, because the segments of a debug file may point at other bytes. */
static void read_build_id(struct elf_file *file)
{
    ARRAY_EACH (section, &file->sections)
        if (section->header.sh_type == SHT_NOTE)
            find_build_id(file, section->bytes, section->header.sh_addralign);
    ARRAY_EACH (segment, &file->segments)
        if (segment->p_type == PT_NOTE)
            find_build_id(file, bytes_at_offset(file, segment->p_offset, segment->p_filesz),
                          segment->p_align);
}

static struct elf_file *elf_file_new(Elf *elf, void *memory)
{
    AUTO(elf_file_free) struct elf_file *file = xcalloc(1, sizeof(*file));
    file->elf = elf;
    file->memory = memory;
    int host_order = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? ELFDATA2LSB : ELFDATA2MSB;
    if (!gelf_getehdr(elf, &file->header) || file->header.e_ident[EI_DATA] != host_order)
        return NULL;
    file->wide = file->header.e_ident[EI_CLASS] == ELFCLASS64;
    size_t size = 0;
    const char *bytes = elf_rawfile(elf, &size);
    file->bytes = cursor_over(bytes, size);
    read_segments(file);
    read_sections(file);
    read_build_id(file);
    /* A debug file may keep the program headers of the file that it was split from. */
    ARRAY_EACH (section, &file->sections)
        if (section->header.sh_type == SHT_NOBITS && text_equal(section->name, ".text"))
            file->segments.count = 0;
    return take(&file);
}

struct elf_file *elf_file_open(int fd)
{
    elf_version(EV_CURRENT);
    struct elf_file *file = elf_file_new(elf_begin(fd, ELF_C_READ_MMAP, NULL), NULL);
    if (file) {
        file->is_mapped = true;
        elf_cntl(file->elf, ELF_C_FDDONE);
    }
    close(fd);
    return file;
}

struct elf_file *elf_file_from_memory(void *bytes, size_t size)
{
    elf_version(EV_CURRENT);
    return elf_file_new(elf_memory(bytes, size), bytes);
}

struct elf_file *elf_file_over_memory(void *bytes, size_t size)
{
    elf_version(EV_CURRENT);
    return elf_file_new(elf_memory(bytes, size), NULL);
}

void elf_file_free(struct elf_file *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    free(file->memory);
    free(file->segments.items);
    free(file->sections.items);
    free(file);
}

static uintptr_t page_bytes;

static void replace_lost_page(int signal_number, siginfo_t *fault, void *context)
{
    (void)context;
    char *page = (char *)fault->si_addr - ((uintptr_t)fault->si_addr & (page_bytes - 1));
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    if (fault->si_code != BUS_ADRERR ||
        mmap(page, page_bytes, PROT_READ, flags, -1, 0) == MAP_FAILED)
        _exit(128 + signal_number);
}

void elf_file_survive_truncation(void)
{
    page_bytes = sysconf(_SC_PAGESIZE);
    struct sigaction action = { .sa_sigaction = replace_lost_page, .sa_flags = SA_SIGINFO };
    sigaction(SIGBUS, &action, NULL);
}

const GElf_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type)
{
    ARRAY_EACH (segment, &file->segments)
        if (segment->p_type == type)
            return segment;
    return NULL;
}

const struct elf_section *elf_file_section(const struct elf_file *file, const char *name)
{
    ARRAY_EACH (section, &file->sections)
        if (section->bytes.size && text_equal(section->name, name))
            return section;
    return NULL;
}

struct cursor elf_file_bytes_at(const struct elf_file *file, uint64_t address)
{
    ARRAY_EACH (segment, &file->segments) {
        uint64_t into = address - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && into < segment->p_filesz)
            return bytes_at_offset(file, segment->p_offset + into, segment->p_filesz - into);
    }
    return cursor_over(NULL, 0);
}

void elf_file_done_with(const struct elf_file *file, struct cursor bytes)
{
    uintptr_t mask = sysconf(_SC_PAGESIZE) - 1;
    cursor_bytes(&bytes, -(uintptr_t)bytes.data & mask);
    if (file->is_mapped && cursor_left(&bytes) > mask)
        madvise((void *)(bytes.data + bytes.offset), cursor_left(&bytes) & ~mask, MADV_DONTNEED);
}
