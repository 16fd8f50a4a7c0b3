/* Packs a job's stacks into blocks of a minute or so, of which a ring keeps the latest. */
#pragma once

#include "blocks/ring.h"
#include "blocks/writer.h"

/* Set `head.job` and the ring, then call packer_open(). */
struct packer {
    struct block_ring *ring;
    struct block_head head; /* of the open block */
    struct block_writer *writer;
    uint64_t opened_ns;
    unsigned slowdown;   /* what a budget now divides the rate by */
    ARRAY(char *) notes; /* the latest, which each block repeats */
};

void packer_release(struct packer *packer);

/* Begins the next block, in place of the open one. */
void packer_open(struct packer *packer, uint64_t start_ns, uint64_t first_sequence);

void packer_add(struct packer *packer, const struct block_stack *stack);
void packer_add_note(struct packer *packer, const char *text);

/* Adds the open block to a ring, as it is so far. */
struct error *packer_copy_to(const struct packer *packer, bool hurried, struct block_ring *ring);
