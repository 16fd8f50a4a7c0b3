/* flamegraph.pl's options, which every command that can write a graph takes. */
#pragma once

#include "base/error.h"
#include "render/options.h"

#include <getopt.h>

/* Clear of letters, and of the codes of a command's own options if those stay below 0x1000. */
enum drawing_option {
    DRAWING_TITLE = 0x4000,
    DRAWING_SUBTITLE,
    DRAWING_NOTES,
    DRAWING_COUNTNAME,
    DRAWING_NAMETYPE,
    DRAWING_ENCODING,
    DRAWING_COLORS,
    DRAWING_BGCOLORS,
    DRAWING_HASH,
    DRAWING_RANDOM,
    DRAWING_CP,
    DRAWING_NAMEATTR,
    DRAWING_FONTTYPE,
    DRAWING_FONTSIZE,
    DRAWING_FONTWIDTH,
    DRAWING_WIDTH,
    DRAWING_HEIGHT,
    DRAWING_MINWIDTH,
    DRAWING_TOTAL,
    DRAWING_FACTOR,
    DRAWING_INVERTED,
    DRAWING_REVERSE,
    DRAWING_NEGATE,
    DRAWING_END
};

/* Rows for a command's `struct option` table. --flamechart is `render`'s own, as only a file's
 * stacks come in order. */
/* clang-format off */
#define DRAWING_OPTIONS \
    { "title", required_argument, NULL, DRAWING_TITLE }, \
    { "subtitle", required_argument, NULL, DRAWING_SUBTITLE }, \
    { "notes", required_argument, NULL, DRAWING_NOTES }, \
    { "countname", required_argument, NULL, DRAWING_COUNTNAME }, \
    { "nametype", required_argument, NULL, DRAWING_NAMETYPE }, \
    { "encoding", required_argument, NULL, DRAWING_ENCODING }, \
    { "colors", required_argument, NULL, DRAWING_COLORS }, \
    { "bgcolors", required_argument, NULL, DRAWING_BGCOLORS }, \
    { "hash", no_argument, NULL, DRAWING_HASH }, \
    { "random", no_argument, NULL, DRAWING_RANDOM }, \
    { "cp", no_argument, NULL, DRAWING_CP }, \
    { "nameattr", required_argument, NULL, DRAWING_NAMEATTR }, \
    { "fonttype", required_argument, NULL, DRAWING_FONTTYPE }, \
    { "fontsize", required_argument, NULL, DRAWING_FONTSIZE }, \
    { "fontwidth", required_argument, NULL, DRAWING_FONTWIDTH }, \
    { "width", required_argument, NULL, DRAWING_WIDTH }, \
    { "height", required_argument, NULL, DRAWING_HEIGHT }, \
    { "minwidth", required_argument, NULL, DRAWING_MINWIDTH }, \
    { "total", required_argument, NULL, DRAWING_TOTAL }, \
    { "factor", required_argument, NULL, DRAWING_FACTOR }, \
    { "inverted", no_argument, NULL, DRAWING_INVERTED }, \
    { "reverse", no_argument, NULL, DRAWING_REVERSE }, \
    { "negate", no_argument, NULL, DRAWING_NEGATE }
/* clang-format on */

/* For the help of commands other than `render`. */
#define DRAWING_HELP                                                                               \
    "A graph takes --title, --colors, --inverted, --reverse and the other options that\n"          \
    "'pmflamegraph render --help' lists.\n"

static inline bool drawing_owns(int option)
{
    return option >= DRAWING_TITLE && option < DRAWING_END;
}

/* Checks the value at once, so that no recording is spent on a graph that cannot be drawn.
 * `options` points into `value`. */
struct error *drawing_set(struct render_options *options, int option, const char *value);
