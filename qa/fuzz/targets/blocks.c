/* The values of event.blocks. */
#include "fuzz/harness/fuzz.h"

#include "base/clock.h"
#include "blocks/reader.h"
#include "blocks/writer.h"
#include "collector/assembly.h"
#include "support/profiles.h"
#include "support/text_blocks.h"

#include <sys/param.h>
#include <zstd.h>

/* No mutation would pass the checksum, so an input has its columns unpacked after the head. */
static void pack(struct cursor columns, struct buffer *out)
{
    static ZSTD_CCtx *packer;
    if (!packer) {
        packer = ZSTD_createCCtx();
        ZSTD_CCtx_setParameter(packer, ZSTD_c_checksumFlag, 1);
    }
    size_t size = cursor_left(&columns), room = ZSTD_compressBound(size);
    out->size =
        ZSTD_compress2(packer, buffer_reserve(out, room), room, cursor_bytes(&columns, size), size);
}

static bool decode(struct cursor input)
{
    struct block_head head;
    if (fuzz_refused(block_read_head(input, &head)))
        return false;
    AUTO(buffer_release) struct buffer packed = { 0 }, text = { 0 };
    pack(head.body, &packed);
    head.body = cursor_over(packed.data, packed.size);
    AUTO(block_release) struct block block = { 0 };
    enum block_frames wanted = MIN(input.size % 5, BLOCK_WHOLE_FRAMES);
    if (fuzz_refused(block_decode(&head, wanted, &block)))
        return false;

    HOLDS(block.entries.count == head.entries);
    double weight = 0;
    ARRAY_EACH (entry, &block.entries) {
        struct block_stack stack = block_stack_of(&block, entry, NULL);
        const char *frames = block_stack_text(&block, entry, &text);
        HOLDS(strlen(frames) <= BLOCK_MAX_STACK_BYTES && !strpbrk(frames, "\r\n"));
        HOLDS(stack.thread.name && stack.thread.cgroup);
        weight += stack.weight;
    }
    if (wanted == BLOCK_NO_FRAMES)
        return true;

    AUTO(request_free) struct request *request = request_new();
    AUTO(assembly_free) struct assembly *assembly = assembly_new(request, DETAIL_EVERYTHING);
    if (input.size % 2)
        assembly->profile->recording->max_bytes = 0;
    assembly_add_block(assembly, &block, "J", "h", &(struct quality){ 0 });
    profile_show_recording(assembly->profile, NULL);
    HOLDS_NO(profile_flaw(assembly->profile));
    HOLDS(weights_agree(profile_total_weight(assembly->profile), weight));
    return true;
}

static void seed(char **arguments)
{
    const uint64_t start_ns = 1773457920 * NS_PER_SECOND;
    const char *const stacks[] = { "a;main;[b.so+0x1f]", "a;main",
                                   "c;main;f (a.py:1@2)_[j];~loop;f (a.py:1@3)_[j]", "a;main" };
    AUTO(block_writer_free) struct block_writer *writer = block_writer_new(start_ns, 10);
    for (unsigned i = 0; i < COUNT_OF(stacks); i++)
        text_block_add(writer, (struct text_stack){ { { 7, 7 + i % 2, "t", "/a" },
                                                      start_ns + i * NS_PER_SECOND,
                                                      3,
                                                      30 + i,
                                                      { 1, [9] = 2 } },
                                                    stacks[i] });

    struct block_head head = { { "J", .kind = "cpu" }, 1, 1, .after = { 12 }, .slowdown = 1 };
    AUTO(buffer_release) struct buffer packed = { 0 }, input = { 0 };
    block_writer_encode(writer, &head, (struct block_extras){ (char *[]){ "A note." }, 1 },
                        &packed);
    SUCCEEDS(block_read_head(cursor_over(packed.data, packed.size), &head));
    size_t body_bytes = cursor_left(&head.body), head_bytes = packed.size - body_bytes;
    buffer_add(&input, packed.data, head_bytes);
    input.size +=
        ZSTD_decompress(buffer_reserve(&input, 4096), 4096, packed.data + head_bytes, body_bytes);
    fuzz_seed(input.data, input.size);
}

FUZZ_TARGET(event_blocks, decode, seed)
