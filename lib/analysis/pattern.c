/* The C library writes out each repeat of a counted piece, and then follows every path that reads
 * no character, one by one. Both can be exponential in the length of a pattern. */
#include "analysis/pattern.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

enum {
    MAX_LENGTH = 32768,
    MAX_DEPTH = 100,
    MAX_REPEATED = 1000, /* how much longer than itself a pattern may be when written out */
    MAX_EMPTY_RUN = 300,
    MAX_EMPTY_STEPS = 8192, /* along all such paths together */
};

struct cost {
    double size;        /* written out */
    double empty_paths; /* at least as many as there are between any two points */
    double empty_run;   /* at least as many pieces as any of those paths passes */
    bool may_be_empty, has_anchor;
};

struct scan {
    const char *at;
    unsigned depth;
    const char *fault;
};

static const struct cost character = { 1, 1, .may_be_empty = false };

static struct cost either(struct cost a, struct cost b)
{
    bool both = a.may_be_empty && b.may_be_empty;
    return (struct cost){ a.size + b.size,
                          both ? a.empty_paths + b.empty_paths : fmax(a.empty_paths, b.empty_paths),
                          fmax(a.empty_run, b.empty_run), a.may_be_empty || b.may_be_empty,
                          a.has_anchor || b.has_anchor };
}

static struct cost one_after_other(struct cost a, struct cost b)
{
    return (struct cost){ a.size + b.size, a.empty_paths * b.empty_paths, a.empty_run + b.empty_run,
                          a.may_be_empty && b.may_be_empty, a.has_anchor || b.has_anchor };
}

/* `most` is negative if there is no limit. */
static struct cost repeated(struct cost piece, double least, double most)
{
    double copies = fmax(1, most < 0 ? least + 1 : most);
    double optional = most < 0 ? 1 : fmax(0, most - least);
    if (!piece.may_be_empty)
        return (struct cost){ piece.size * copies, pow(piece.empty_paths, fmin(copies, 2)),
                              piece.empty_run * fmin(copies, 2) + (optional > 0), least == 0,
                              piece.has_anchor };
    /* A loop that reads nothing is gone round from each of its points, and for each combination of
     * its anchors. */
    if (most < 0)
        piece.empty_paths *= piece.has_anchor ? INFINITY : 1 + piece.empty_run;
    return (struct cost){ piece.size * copies, pow(piece.empty_paths, copies) * pow(2, optional),
                          piece.empty_run * copies + optional, true, piece.has_anchor };
}

static void skip_set(struct scan *scan)
{
    const char *c = scan->at + (*scan->at == '^');
    for (c += *c == ']'; *c && *c != ']'; c++) {
        if (c[0] != '[' || !c[1] || !strchr(":=.", c[1]))
            continue;
        const char closing[] = { c[1], ']', 0 };
        const char *end = strstr(c + 2, closing);
        c = end ? end + 1 : c + strlen(c) - 1;
    }
    scan->at = c + (*c == ']');
}

static struct cost scan_alternatives(struct scan *scan);

static struct cost scan_atom(struct scan *scan)
{
    /* Each is copied along with all that can follow it without a character. */
    const struct cost anchor = { 1, 1, 8, true, true };
    char first = *scan->at++;
    if (first == '[')
        skip_set(scan);
    if (first == '(' && ++scan->depth > MAX_DEPTH)
        scan->fault = "it has more than 100 levels of parentheses";
    if (first == '(' && !scan->fault) {
        struct cost inner = scan_alternatives(scan);
        scan->at += *scan->at == ')';
        scan->depth--;
        inner.empty_run += inner.may_be_empty;
        return inner;
    }
    if (first != '\\' || !*scan->at)
        return first == '^' || first == '$' ? anchor : character;
    char escaped = *scan->at++;
    if (escaped >= '1' && escaped <= '9')
        scan->fault = "it refers back to a group";
    if (escaped == 'b' || escaped == 'B')
        return either(anchor, anchor);
    return strchr("<>`'", escaped) ? anchor : character;
}

/* Negative if there is none. */
static double scan_number(struct scan *scan)
{
    double number = -1;
    while (isdigit((unsigned char)*scan->at))
        number = fmin(fmax(number, 0) * 10 + (*scan->at++ - '0'), INT_MAX);
    return number;
}

static struct cost scan_repeat(struct scan *scan, struct cost piece)
{
    char sign = *scan->at++;
    if (sign != '{')
        return repeated(piece, sign == '+', sign == '?' ? 1 : -1);
    double least = scan_number(scan), most = least;
    if (*scan->at == ',') {
        scan->at++;
        most = scan_number(scan);
    }
    /* regcomp() would read \0 as a digit, and \, as a comma. */
    if (*scan->at == '\\')
        scan->fault = "it has a backslash between braces";
    scan->at += *scan->at == '}';
    return repeated(piece, fmax(least, 0), most);
}

static struct cost scan_sequence(struct scan *scan)
{
    struct cost all = { .empty_paths = 1, .may_be_empty = true };
    while (!scan->fault && *scan->at && *scan->at != '|' && (*scan->at != ')' || !scan->depth)) {
        struct cost piece = scan_atom(scan);
        while (*scan->at && strchr("*+?{", *scan->at))
            piece = scan_repeat(scan, piece);
        all = one_after_other(all, piece);
    }
    return all;
}

static struct cost scan_alternatives(struct scan *scan)
{
    struct cost all = scan_sequence(scan);
    while (!scan->fault && *scan->at == '|') {
        scan->at++;
        all = either(all, scan_sequence(scan));
    }
    all.size = fmax(all.size, 1);
    return all;
}

static const char *fault_of(const char *text)
{
    size_t length = strlen(text);
    if (length > MAX_LENGTH)
        return "it is longer than 32,768 bytes";
    struct scan scan = { .at = text };
    struct cost cost = scan_alternatives(&scan);
    if (scan.fault)
        return scan.fault;
    if (cost.size > length + MAX_REPEATED)
        return "its repeats, written out, add more than 1,000 characters";
    if (cost.empty_run > MAX_EMPTY_RUN || cost.empty_paths * cost.empty_run > MAX_EMPTY_STEPS)
        return "too many of its parts can match nothing";
    return NULL;
}

struct error *pattern_check_cost(const char *text)
{
    const char *fault = fault_of(text);
    if (!fault)
        return NULL;
    return error_new(ERROR_USAGE,
                     "the pattern '%.100s%s' could take too long, as %s: make it simpler", text,
                     strlen(text) > 100 ? "..." : "", fault);
}
