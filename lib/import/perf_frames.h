/* Turns the frame lines of `perf script` into frames on a reader's stack. */
#pragma once

#include "import/perf_line.h"
#include "import/reader.h"

/* All zeros but `reader` is a fresh one. */
struct perf_frames {
    struct reader *reader;
    bool java;        /* the sample is a JVM's */
    bool has_modules; /* some frame has named its module */
    /* Most lines come again and again, so each is parsed once. This maps the 64-bit hash of a line
     * to its frame, or to where its several frames start in `runs`. Of a million different lines,
     * two share a hash once in 30 million inputs. */
    struct map known_lines;
    ARRAY(name_id) runs; /* each ends with 0 */
    struct addr2line *addr2line;
};

void perf_frames_release(struct perf_frames *frames);

void perf_frames_push(struct perf_frames *frames, const struct perf_frame *frame);

/* Pushes the line's frames. False if it is no frame line. */
bool perf_frames_read(struct perf_frames *frames, struct field line);

/* Reads `first`, which starts with a tab as perf's frames do, and some of the like lines that
 * follow it. Those that are no frames are rejected. */
void perf_frames_read_several(struct perf_frames *frames, struct field first);

/* Takes the line that `-F +srcline` prints below a frame. False if it is not one. */
bool perf_frames_read_place(struct perf_frames *frames, struct field line);
