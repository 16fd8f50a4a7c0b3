/* A runtime searches its file when it attaches, which under the sanitizers can take seconds. Each
 * play attaches anew, but the fuzzer changes no file, so each search is made only once. */
#include "fuzz/harness/scene.h"

#include "base/map.h"
#include "runtimes/recognition.h"
#include "unwind/code/code.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

struct result {
    bool known, found;
    uint64_t numbers[2];
    struct buffer text;
    struct cursor bytes;
};

/* Each kind of search has a map of its own. */
static struct result *result_of(struct map *results, struct image *image, const void *sought,
                                size_t size)
{
    uint64_t key = XXH3_64bits_withSeed(sought, size, (uintptr_t)image);
    struct result *result = map_pointer(results, key);
    if (!result)
        map_set_pointer(results, key, result = xcalloc(1, sizeof(*result)));
    return result;
}

static bool is_first_time(struct result *result)
{
    bool known = result->known;
    result->known = true;
    return !known;
}

bool __real_image_find_symbol(struct image *image, const char *name, uint64_t *address,
                              uint64_t *size);

bool __wrap_image_find_symbol(struct image *image, const char *name, uint64_t *address,
                              uint64_t *size)
{
    static struct map results;
    if (!scene_is_playing())
        return __real_image_find_symbol(image, name, address, size);
    struct result *result = result_of(&results, image, name, strlen(name));
    if (is_first_time(result))
        result->found =
            __real_image_find_symbol(image, name, &result->numbers[0], &result->numbers[1]);
    if (result->found)
        *address = result->numbers[0];
    if (result->found && size)
        *size = result->numbers[1];
    return result->found;
}

bool __real_code_largest_branch_target(struct image *image, uint64_t address, uint64_t size,
                                       enum branch_kind kind, uint64_t *start, uint64_t *end);

bool __wrap_code_largest_branch_target(struct image *image, uint64_t address, uint64_t size,
                                       enum branch_kind kind, uint64_t *start, uint64_t *end)
{
    static struct map results;
    if (!scene_is_playing())
        return __real_code_largest_branch_target(image, address, size, kind, start, end);
    uint64_t sought[] = { address, size, kind };
    struct result *result = result_of(&results, image, sought, sizeof(sought));
    if (is_first_time(result))
        result->found = __real_code_largest_branch_target(image, address, size, kind,
                                                          &result->numbers[0], &result->numbers[1]);
    *start = result->numbers[0];
    *end = result->numbers[1];
    return result->found;
}

/* Only runtimes call the rest, and so only in a play. */

bool __real_version_in_image(struct image *image, const char *marker, struct buffer *out);

bool __wrap_version_in_image(struct image *image, const char *marker, struct buffer *out)
{
    static struct map results;
    struct result *result = result_of(&results, image, marker, strlen(marker));
    if (is_first_time(result))
        result->found = __real_version_in_image(image, marker, &result->text);
    buffer_add_text(out, buffer_text(&result->text));
    return result->found;
}

struct cursor __real_v8_embedded_bytecode_sizes(struct image *image);

struct cursor __wrap_v8_embedded_bytecode_sizes(struct image *image)
{
    static struct map results;
    struct result *result = result_of(&results, image, "", 0);
    if (is_first_time(result))
        result->bytes = __real_v8_embedded_bytecode_sizes(image);
    return result->bytes;
}
