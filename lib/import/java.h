/* Frames as a JVM prints them: java.lang.Thread.run(Thread.java:840). */
#pragma once

#include "import/reader.h"

/* The method, shortened and with its place if the reader's options say so. */
name_id java_frame(struct reader *reader, struct field text);
