/* A scene is a sample or two of a process, with just the memory that walking them reads. It is a
 * series of parts: the mappings, and then each sample after its memory, which hides earlier bytes.
 */
#pragma once

#include "fuzz/harness/fuzz.h"

#include "ipc/feed.h"
#include "worker/attachments.h"
#include "worker/compose.h"

enum {
    /* Of one capture. The target's thread waits meanwhile, a few microseconds for each. */
    SCENE_MAX_HELD_READS = 20000
};

enum scene_type {
    SCENE_MAPPING = 1, /* struct scene_mapping */
    SCENE_MEMORY,      /* bytes */
    SCENE_SAMPLE,      /* struct registers, then the stack; its address is the thread's id */
};

/* Its contents follow, padded to 8 bytes. Memory starts as far from a multiple of 8 as its address
 * is, so that a pointer of the process is one word of the scene. */
struct scene_part {
    uint32_t type, size;
    uint64_t address;
};

/* The mapped file is not in the scene: files/NUMBER links to it. */
struct scene_mapping {
    uint64_t size, offset, file;
};

void scene_add(struct buffer *scene, enum scene_type type, uint64_t address, const void *bytes,
               size_t size);

struct scene_result {
    bool reached;         /* the runtime's own frames were found */
    uint64_t signature;   /* of the stack */
    uint64_t stack_bytes; /* that the walk needed */
};

/* What a target reads of the process, beside the stack. */
struct scene_reader {
    bool of_blocked_threads; /* whose samples have their system call in the first register */
    /* Optional, after each walk. It may decide anew whether the input got all the way. */
    void (*read)(struct naming *naming, struct walk *walk, struct scene_result *result);
    const char *kind; /* of the job, if a runtime is looked for only in that one */
};

/* Walks the samples as the worker would, with the scene for the process's memory. */
struct scene_result scene_play(const struct scene_reader *reader, struct cursor scene);

/* Likewise, but the last sample has a real process's memory. What is read of that is added to
 * `attaching` or `walking`. */
struct scene_result scene_play_live(const struct scene_reader *reader, struct cursor scene,
                                    int memory, struct buffer *attaching, struct buffer *walking);

/* Whether a play is in progress. Its files stay open and unchanged until the program ends. */
bool scene_is_playing(void);

/* Makes seeds of a running process, whose pid is the first argument and their number the second. */
void scene_record(const struct scene_reader *reader, char **arguments);

/* A target that records and plays scenes with that reader. */
#define SCENE_TARGET(name, reader)                                                                 \
    static bool play_##name(struct cursor input)                                                   \
    {                                                                                              \
        return scene_play(&(reader), input).reached;                                               \
    }                                                                                              \
    static void record_##name(char **arguments)                                                    \
    {                                                                                              \
        scene_record(&(reader), arguments);                                                        \
    }                                                                                              \
    FUZZ_TARGET(name, play_##name, record_##name, .in_place = true)
