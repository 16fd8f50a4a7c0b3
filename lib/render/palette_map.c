#include "render/palette_map.h"

#include "base/draft.h"
#include "base/memory.h"
#include "lines/source.h"

#include <errno.h>

struct entry {
    const char *frame; /* NULL if the file has no line for it */
    color color;
};

struct palette_map {
    struct names *frames;
    ARRAY(struct entry) entries; /* by frame */
};

static void palette_map_release(struct palette_map *map)
{
    names_free(map->frames);
    free(map->entries.items);
}
DEFINE_AUTO_VALUE(palette_map_release, struct palette_map)

/* Gives the frame that colour, unless it has one. Returns the one it has. */
static color settle(struct palette_map *map, const char *frame, size_t length, color proposed)
{
    name_id id = names_intern(map->frames, frame, length);
    while (map->entries.count <= id)
        *ARRAY_PUSH(&map->entries) = (struct entry){ 0 };
    if (!map->entries.items[id].frame)
        map->entries.items[id] = (struct entry){ names_text(map->frames, id), proposed };
    return map->entries.items[id].color;
}

static struct error *add_line(void *map, struct field line)
{
    /* The last arrow, since `operator->` is a name. */
    const char *arrow = memrchr(line.text, '>', line.length);
    color value;
    if (!arrow || arrow == line.text || arrow[-1] != '-' || !color_parse(arrow + 1, &value))
        return error_new(ERROR_MALFORMED, "expected FUNCTION->rgb(R,G,B) or FUNCTION->#rrggbb: "
                                          "mend or remove the line");
    settle(map, line.text, arrow - 1 - line.text, value);
    return NULL;
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return strcmp(a->frame ? a->frame : "", b->frame ? b->frame : "");
}

static struct error *save(struct palette_map *map, const char *path)
{
    AUTO(draft_release) struct draft draft = { 0 };
    TRY(draft_open(&draft, path));
    if (map->entries.count)
        qsort(map->entries.items, map->entries.count, sizeof(struct entry), compare_entries);
    ARRAY_EACH (entry, &map->entries) {
        if (!entry->frame)
            continue;
        if (source_would_decode(entry->frame, strlen(entry->frame)) && ftell(draft.file) == 0)
            fputc('\n', draft.file);
        fprintf(draft.file, "%s->rgb(%u,%u,%u)\n", entry->frame, entry->color >> 16,
                entry->color >> 8 & 0xff, entry->color & 0xff);
    }
    return draft_commit(&draft);
}

struct error *palette_map_merge(const char *path, const struct names *names, const bool *used,
                                color *colors)
{
    AUTO(palette_map_release) struct palette_map map = { .frames = names_new() };
    if (access(path, F_OK) == 0 || errno != ENOENT)
        TRY(source_each_line(path, add_line, &map));
    for (name_id id = 0; id < names_count(names); id++)
        if (used[id])
            colors[id] = settle(&map, names_text(names, id), names_length(names, id), colors[id]);
    return save(&map, path);
}
