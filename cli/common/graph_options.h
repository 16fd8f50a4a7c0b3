/* flamegraph.pl's options, which every command that can write a graph takes. */
#pragma once

#include "base/error.h"
#include "render/options.h"

#include <getopt.h>

/* Clear of letters, and of the codes of a command's own options if those stay below 0x1000. */
enum graph_options_option {
    GRAPH_OPTIONS_TITLE = 0x4000,
    GRAPH_OPTIONS_SUBTITLE,
    GRAPH_OPTIONS_NOTES,
    GRAPH_OPTIONS_COUNTNAME,
    GRAPH_OPTIONS_NAMETYPE,
    GRAPH_OPTIONS_ENCODING,
    GRAPH_OPTIONS_COLORS,
    GRAPH_OPTIONS_BGCOLORS,
    GRAPH_OPTIONS_HASH,
    GRAPH_OPTIONS_RANDOM,
    GRAPH_OPTIONS_CP,
    GRAPH_OPTIONS_NAMEATTR,
    GRAPH_OPTIONS_FONTTYPE,
    GRAPH_OPTIONS_FONTSIZE,
    GRAPH_OPTIONS_FONTWIDTH,
    GRAPH_OPTIONS_WIDTH,
    GRAPH_OPTIONS_HEIGHT,
    GRAPH_OPTIONS_MINWIDTH,
    GRAPH_OPTIONS_TOTAL,
    GRAPH_OPTIONS_FACTOR,
    GRAPH_OPTIONS_INVERTED,
    GRAPH_OPTIONS_REVERSE,
    GRAPH_OPTIONS_NEGATE,
    GRAPH_OPTIONS_END
};

/* Rows for a command's `struct option` table. --flamechart is `render`'s own, as only a file's
 * stacks come in order. */
/* clang-format off */
#define GRAPH_OPTIONS_OPTIONS \
    { "title", required_argument, NULL, GRAPH_OPTIONS_TITLE }, \
    { "subtitle", required_argument, NULL, GRAPH_OPTIONS_SUBTITLE }, \
    { "notes", required_argument, NULL, GRAPH_OPTIONS_NOTES }, \
    { "countname", required_argument, NULL, GRAPH_OPTIONS_COUNTNAME }, \
    { "nametype", required_argument, NULL, GRAPH_OPTIONS_NAMETYPE }, \
    { "encoding", required_argument, NULL, GRAPH_OPTIONS_ENCODING }, \
    { "colors", required_argument, NULL, GRAPH_OPTIONS_COLORS }, \
    { "bgcolors", required_argument, NULL, GRAPH_OPTIONS_BGCOLORS }, \
    { "hash", no_argument, NULL, GRAPH_OPTIONS_HASH }, \
    { "random", no_argument, NULL, GRAPH_OPTIONS_RANDOM }, \
    { "cp", no_argument, NULL, GRAPH_OPTIONS_CP }, \
    { "nameattr", required_argument, NULL, GRAPH_OPTIONS_NAMEATTR }, \
    { "fonttype", required_argument, NULL, GRAPH_OPTIONS_FONTTYPE }, \
    { "fontsize", required_argument, NULL, GRAPH_OPTIONS_FONTSIZE }, \
    { "fontwidth", required_argument, NULL, GRAPH_OPTIONS_FONTWIDTH }, \
    { "width", required_argument, NULL, GRAPH_OPTIONS_WIDTH }, \
    { "height", required_argument, NULL, GRAPH_OPTIONS_HEIGHT }, \
    { "minwidth", required_argument, NULL, GRAPH_OPTIONS_MINWIDTH }, \
    { "total", required_argument, NULL, GRAPH_OPTIONS_TOTAL }, \
    { "factor", required_argument, NULL, GRAPH_OPTIONS_FACTOR }, \
    { "inverted", no_argument, NULL, GRAPH_OPTIONS_INVERTED }, \
    { "reverse", no_argument, NULL, GRAPH_OPTIONS_REVERSE }, \
    { "negate", no_argument, NULL, GRAPH_OPTIONS_NEGATE }
/* clang-format on */

/* For the help of commands other than `render`. */
#define GRAPH_OPTIONS_HELP                                                                         \
    "A graph takes --title, --colors, --inverted, --reverse and the other options that\n"          \
    "'pmflamegraph render --help' lists.\n"

static inline bool graph_options_owns(int option)
{
    return option >= GRAPH_OPTIONS_TITLE && option < GRAPH_OPTIONS_END;
}

/* Checks the value at once, so that no recording is spent on a graph that cannot be drawn.
 * `options` points into `value`. */
struct error *graph_options_set(struct render_options *options, int option, const char *value);
