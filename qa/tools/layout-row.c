/* For qa/layouts/generate.
 *
 *   layout-row RUNTIME                 prints C that turns the macros it needs into enumerators
 *   layout-row RUNTIME VERSION FILE    prints its table's heading, and a row from the file's DWARF
 */
#include "base/memory.h"
#include "base/text.h"
#include "runtimes/layout/dwarf_types.h"
#include "runtimes/layout/table.h"
#include "runtimes/runtime.h"

#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>

/* Referring to the runtimes links their specs in. */
const void *const all_runtimes = runtimes;

static const struct layout_spec *spec_named(const char *folder)
{
    AUTO(free) char *symbol = xasprintf("%s_layout_spec", folder);
    const struct layout_spec *spec = dlsym(RTLD_DEFAULT, symbol);
    if (!spec)
        errx(2, "no runtime defines %s", symbol);
    return spec;
}

static bool print_macro(void *context, const char *name, layout_value *value)
{
    (void)context;
    (void)value;
    if (!strpbrk(name, ". "))
        printf("#if defined %1$s && !defined seen_%1$s\n#define seen_%1$s\n"
               "enum { " LAYOUT_MACRO_PREFIX "%1$s = (%1$s) };\n#endif\n",
               name);
    return false;
}

/* A package's files may be unpacked below LAYOUT_ROOT. */
static int open_debug_file(void *context, enum debug_place place, const char *where)
{
    (void)context;
    const char *root = getenv("LAYOUT_ROOT");
    AUTO(free) char *path = xasprintf("%s%s", root ? root : "", where);
    return place == DEBUG_BY_SERVER ? -1 : open(path, O_RDONLY | O_CLOEXEC);
}

static void print_row(const struct layout_spec *spec, const char *version, const char *path,
                      struct field_values *values)
{
    struct debug_source source = { .open = open_debug_file, .dirs = "/usr/lib/debug" };
    AUTO(image_free) struct image *image = image_open(open(path, O_RDONLY), path, &source);
    Dwarf *dwarf = image ? image_types(image) : NULL;
    GElf_Ehdr header;
    if (!dwarf || !gelf_getehdr(image_elf(image), &header))
        errx(1, "%s has no DWARF; install its debug package, or give its headers", path);
    layout_values_from_dwarf(spec, dwarf, values);
    const struct layout_field *lacking = layout_values_lack(spec, values);
    if (lacking)
        errx(1, "%s has no %s; add its new name to the field %s", version, lacking->names,
             lacking->label);
    AUTO(buffer_release) struct buffer text = { 0 };
    layout_table_add_heading(spec, &text);
    layout_table_add_row(spec, version, header.e_machine == EM_AARCH64 ? "arm64" : "x86_64", values,
                         &text);
    fputs(buffer_text(&text), stdout);
}

int main(int argc, char **argv)
{
    if (argc != 2 && argc != 4)
        errx(2, "usage: layout-row RUNTIME [VERSION FILE]");
    const struct layout_spec *spec = spec_named(argv[1]);
    AUTO(free) struct field_values *values = xcalloc(spec->field_count, sizeof(*values));
    if (argc == 2)
        layout_values_look_up(spec, print_macro, NULL, values);
    else
        print_row(spec, argv[2], argv[3], values);
    return 0;
}
