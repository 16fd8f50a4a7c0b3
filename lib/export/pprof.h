/* pprof's profile.proto, which is also the stored form of a profile. docs/formats.md says how all
 * that a profile holds is laid out in it. */
#pragma once

#include "base/error.h"
#include "model/profile.h"

/* pprof does not show comments that start with `#`. Ours go on with `key=value`. */
#define PPROF_COMMENT_PREFIX "#pmflamegraph."

enum {
    /* Raised only for a change that an older reader would get wrong. */
    PPROF_VERSION = 1,
    PPROF_MAX_BYTES = 256 << 20, /* once uncompressed */
    PPROF_MAX_DECIMALS = 100,
};

/* The numbers of the fields that are used here, by message. */
/* clang-format off */
enum {
    PPROF_SAMPLE_TYPE = 1, PPROF_SAMPLE, PPROF_MAPPING, PPROF_LOCATION, PPROF_FUNCTION, PPROF_STRING,
    PPROF_DROP_FRAMES, PPROF_KEEP_FRAMES, PPROF_TIME, PPROF_DURATION, PPROF_PERIOD_TYPE, PPROF_PERIOD, PPROF_COMMENT,
    PPROF_DEFAULT_TYPE, PPROF_DOC_URL,

    PPROF_TYPE_NAME = 1, PPROF_TYPE_UNIT,

    PPROF_SAMPLE_LOCATION = 1, PPROF_SAMPLE_VALUE, PPROF_SAMPLE_LABEL,

    PPROF_LABEL_KEY = 1, PPROF_LABEL_TEXT, PPROF_LABEL_NUMBER, PPROF_LABEL_UNIT,

    PPROF_ID = 1, /* of a mapping, a location or a function */
    PPROF_MAPPING_START, PPROF_MAPPING_LIMIT, PPROF_MAPPING_OFFSET, PPROF_MAPPING_FILE,
    PPROF_MAPPING_BUILD_ID, PPROF_MAPPING_HAS_FUNCTIONS, PPROF_MAPPING_HAS_FILES, PPROF_MAPPING_HAS_LINES,
    PPROF_MAPPING_HAS_INLINED,

    PPROF_LOCATION_MAPPING = 2, PPROF_LOCATION_ADDRESS, PPROF_LOCATION_LINE,

    PPROF_LINE_FUNCTION = 1, PPROF_LINE_NUMBER,

    PPROF_FUNCTION_NAME = 2, PPROF_FUNCTION_SYSTEM_NAME, PPROF_FUNCTION_FILE, PPROF_FUNCTION_FIRST_LINE,

    /* Our own, which other programs skip. */
    PPROF_OWN = 100,
    PPROF_SAMPLE_WHOLE_STACK = PPROF_OWN, /* its locations with the covered ones, if it has any */
    PPROF_LOCATION_FLAGS = PPROF_OWN,     /* plus 1 */
    PPROF_FUNCTION_KIND = PPROF_OWN, PPROF_FUNCTION_SHOWN_FILE,
    PPROF_OWN_COUNT = 2,
};
/* clang-format on */

/* The parts of `info` that travel as comments. */
struct pprof_setting {
    const char *key;
    size_t offset; /* in struct profile_info */
    enum {
        PPROF_TEXT,
        PPROF_COUNT
    } type;
};

/* Ends with a NULL key. */
extern const struct pprof_setting pprof_settings[];
