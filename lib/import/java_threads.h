/* A JVM's thread dumps, in which each running thread is one sample. */
#pragma once

#include "import/reader.h"

struct java_threads {
    struct reader *reader;
    uint64_t time_ns; /* of the dump */
    bool in_thread, runnable, waits;
    name_id thread;
    size_t carrier_frames; /* that were read before those of a mounted virtual thread */
    uint64_t idle_threads;
};

/* Ends the thread before. The new one does not run until `runnable` is set. */
void java_threads_start(struct java_threads *dump, struct field name);

/* Adds "Class.method(File.java:12)", innermost first. */
void java_threads_add_frame(struct java_threads *dump, struct field frame);

/* The frames that follow are those of a virtual thread, which runs on top of the frames so far. */
void java_threads_mount(struct java_threads *dump);

void java_threads_end(struct java_threads *dump);

/* Ends the last thread, and says how many were waiting. */
struct error *java_threads_finish(struct java_threads *dump);
