/* The records of the event metrics. Parameters are the METRIC_PARAM_* of metrics.h. A string that
 * would be empty is left out, and readers skip parameters and events that they do not know.
 *
 * event.samples: the samples of one thread that had one stack within one second. The record's time
 * is that of the first of them, to within a tick.
 *   job, sequence       sequence counts a job's records from 1; the pair identifies the record
 *   name, kind          of the job
 *   pid, tid, thread, cgroup, container, stack
 *   count               samples; those with FRAME_TRUNCATED in `stack` are the truncated ones
 *   weight, scale       the number in folded text is the sum of weights divided by scale, which is
 *                       constant within a job (profile_info.weight_per_count)
 *   ticks               when in that second the samples fell; see record_ticks_format()
 *   detail, records     on the first of a second's records: a block with the samples of that many
 *                       records, which also has what their text leaves out
 *
 * event.blocks: such samples packed as blocks/block.h reads them, at the time the block begins.
 *   job, sequence, block    the entries go on from `sequence`, as records of event.samples would
 * A continuous job has only blocks. Any other changes to them for good when it passes one of the
 * RECORD_READABLE_* limits.
 *
 * event.jobs: `event` tells five records apart. (job, event, frame, time) identifies one.
 *   RECORD_START   at the time sampling began; there is none if it never did
 *                  job, name, kind, request, target, host, title, owner, scale
 *   RECORD_ORIGIN  where an unnamed frame of event.samples lies
 *                  job, frame, path, build_id, address
 *   RECORD_LATENCY each second of a job that times calls; with blocks, as often as they come
 *                  job, latency (of all calls so far, as profile/latency.h spells it)
 *   RECORD_END     at the time sampling ended; every job but a dry run has one
 *                  all of RECORD_START's, and started (ns since the epoch, 0 if it never did),
 *                  state, error, notes (a line each), url, records (the job's last `sequence`),
 *                  samples, lost, truncated, unnamed, late, latency
 *   RECORD_UPLOAD  when the job is in the bucket; with an S3 store, RECORD_END has no url
 *                  job, url (never presigned)
 *
 * The first fetch on a connection starts at the oldest record retained. A fetch returns
 * METRIC_CHUNK_BYTES at most (RECORD_BLOCKS_REPLY_BYTES of blocks), so a reader has caught up when
 * one returns no record. A reader that fell behind gets a PM_EVENT_FLAG_MISSED record with the
 * number that it missed. */
#pragma once

#include "blocks/block.h"

/* Readers of archives seek by these, so they may never rise. */
enum {
    RECORD_READABLE_SECONDS = 300,
    RECORD_MAX_BLOCK_SECONDS = RECORD_READABLE_SECONDS,
};

enum {
    RECORD_READABLE_BYTES = 8 << 20,
    RECORD_BLOCKS_REPLY_BYTES = 4 << 20,
};

#define RECORD_START "start"
#define RECORD_ORIGIN "origin"
#define RECORD_LATENCY "latency"
#define RECORD_END "end"
#define RECORD_UPLOAD "upload"

/* Appends the numbers of the 20 ms ticks that have samples, with "xN" for more than one: "3,4x2".
 */
void record_ticks_format(const uint16_t ticks[BLOCK_TICKS], struct buffer *out);

/* Reads that text back. Returns false if it is not of that form. */
bool record_ticks_parse(const char *text, uint16_t ticks[BLOCK_TICKS]);
