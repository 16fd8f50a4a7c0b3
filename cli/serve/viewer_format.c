#include "serve/viewer_format.h"

#include "base/spill.h"
#include "render/payload.h"

static struct error *write_payload(const struct profile *profile,
                                   const struct render_options *options, FILE *file)
{
    AUTO(graph_release) struct graph graph = { 0 };
    TRY(graph_init(&graph, profile, options));
    AUTO(shape_release) struct shape shape;
    shape_init(&shape, profile, options, false);
    AUTO(free) char *text = NULL;
    size_t size;
    FILE *memory = open_memstream(&text, &size);
    if (!memory)
        out_of_memory();
    AUTO(buffer_release) struct buffer out = { 0 };
    payload_write(&graph, &shape, "", &out, memory);
    spill(&out, memory);
    if (fclose(memory) != 0)
        out_of_memory();
    /* Those within strings are escaped. */
    for (char *at = text; (at = strchr(at, '\n'));)
        *at = ' ';
    fwrite(text, 1, size, file);
    return NULL;
}

const struct output_format output_viewer = { "viewer", ".json", "application/json", write_payload };
