#include "inspect/inspection.h"

#include "base/file.h"
#include "base/names.h"
#include "base/text.h"
#include "ipc/output.h"

#include <fcntl.h>

enum {
    MAX_INPUT_BYTES = 256 << 20
};

struct symbolizing {
    ARRAY(struct message) origins; /* by build id */
    ARRAY(const char *) paths;
    struct debug_source source;
    ARRAY(struct image *) given; /* of `paths` */
};

static struct image *open_path(const struct symbolizing *symbolizing, const char *path)
{
    int fd = symbolizing->source.open(symbolizing->source.context, DEBUG_IN_TARGET, path);
    return fd < 0 ? NULL : image_open(fd, path, &symbolizing->source);
}

static void open_given_files(struct symbolizing *symbolizing)
{
    ARRAY_EACH (path, &symbolizing->paths) {
        AUTO(image_free) struct image *image = open_path(symbolizing, *path);
        if (image && *image_build_id(image))
            *ARRAY_PUSH(&symbolizing->given) = take(&image);
        else
            output_text(MESSAGE_NOTE, "%s is of no use: it is no ELF file with a build id.", *path);
    }
}

static struct image *given_image(const struct symbolizing *symbolizing, const char *build_id)
{
    ARRAY_EACH (image, &symbolizing->given)
        if (text_equal(image_build_id(*image), build_id))
            return *image;
    return NULL;
}

/* The file at the same path may be of another build. */
static struct image *find_image(const struct inspector *inspector,
                                const struct symbolizing *symbolizing, const char *path,
                                const char *build_id)
{
    struct image *image = open_path(symbolizing, path);
    if (image && text_equal(image_build_id(image), build_id))
        return image;
    image_free(image);
    for (bool pending;; downloads_wait(inspector->downloads)) {
        image = image_of_build_id(build_id, &symbolizing->source, &pending);
        if (!pending)
            return image;
    }
}

/* Names the origins from `first` on that have its build id, and returns the one after them. */
static const struct message *name_one_build(const struct inspector *inspector,
                                            const struct symbolizing *symbolizing,
                                            const struct message *first)
{
    const char *path = first->origin.path, *build_id = first->origin.build_id;
    struct image *given = given_image(symbolizing, build_id);
    AUTO(image_free)
    struct image *found = given ? NULL : find_image(inspector, symbolizing, path, build_id);
    struct image *image = given ? given : found;
    if (image)
        inspector_await(inspector, image);

    size_t named = 0;
    const struct message *next = first,
                         *end = symbolizing->origins.items + symbolizing->origins.count;
    for (; next < end && text_equal(next->origin.build_id, build_id); next++) {
        struct source_frame frame;
        if (!image ||
            !image_name(image, next->origin.address, (struct name_options){ 0 }, &frame, 1))
            continue;
        struct message answer = *next;
        answer.origin.frame = frame.name;
        output_add(&answer);
        named++;
    }
    if (!named)
        output_text(MESSAGE_NOTE, "Found no debug file for %s, build id %s.", path, build_id);
    return next;
}

static void name_all(const struct inspector *inspector, void *context)
{
    struct symbolizing *symbolizing = context;
    struct inspected own_root = { .inspector = inspector };
    symbolizing->source = inspector_source(&own_root);
    open_given_files(symbolizing);
    for (const struct message *next = symbolizing->origins.items;
         next < symbolizing->origins.items + symbolizing->origins.count;)
        next = name_one_build(inspector, symbolizing, next);
}

static int by_build_id(const void *a, const void *b)
{
    const struct message *first = a, *second = b;
    return strcmp(first->origin.build_id, second->origin.build_id);
}

static struct error *read_job(struct cursor input, struct symbolizing *symbolizing)
{
    for (bool found = true; found;) {
        struct message message;
        TRY(message_decode(&input, &message, &found));
        if (found && message.type == MESSAGE_ORIGIN)
            *ARRAY_PUSH(&symbolizing->origins) = message;
        if (found && message.type == MESSAGE_PLAN)
            *ARRAY_PUSH(&symbolizing->paths) = message.text;
    }
    if (symbolizing->origins.count)
        qsort(symbolizing->origins.items, symbolizing->origins.count, sizeof(struct message),
              by_build_id);
    return NULL;
}

static struct error *run(const struct collector_arguments *arguments)
{
    AUTO(buffer_release) struct buffer input = { 0 };
    TRY(file_read_open(STDIN_FILENO, "standard input", MAX_INPUT_BYTES, &input));
    struct symbolizing symbolizing = { 0 };
    struct files files;
    files_init(&files);
    struct error *err = read_job(cursor_over(input.data, input.size), &symbolizing);
    if (!err)
        err = inspection_run(arguments, &files, -1, name_all, &symbolizing);
    files_release(&files);
    free(symbolizing.origins.items);
    free(symbolizing.paths.items);
    return err;
}

int inspect_symbolize(const struct collector_arguments *arguments)
{
    return output_exit_status(run(arguments));
}
