/* A histogram of durations as people see it, alike in the terminal, the picture and the viewer. */
#pragma once

#include "model/latency.h"

enum {
    LATENCY_MAX_LINES = 4
};

struct duration_text {
    char text[24];
};

/* To three digits: "1.25 ms". */
struct duration_text duration_spell(uint64_t ns);

struct latency_report {
    char *lines[LATENCY_MAX_LINES]; /* sentences; the first gives the main figures */
    size_t line_count;
    /* One for each power of two, from the shortest call's to the longest's. */
    struct latency_row {
        uint64_t from_ns, to_ns; /* the latter is outside */
        uint64_t count;
    } rows[LATENCY_POWERS + 1];
    size_t row_count;
    uint64_t most; /* calls in any row */
};

/* From a histogram's text. It has no lines if that is NULL or cannot be read. */
struct latency_report latency_report_of(const char *text);
void latency_report_release(struct latency_report *report);
DEFINE_AUTO_VALUE(latency_report_release, struct latency_report)

/* Appends its lines, and its rows with bars, for a terminal. */
void latency_report_text(const struct latency_report *report, struct buffer *out);

/* Appends a histogram's figures as a JSON object, or null. */
void latency_json(const char *text, struct buffer *out);
