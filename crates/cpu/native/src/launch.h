/* Written by `lanewise compile --target cpu`. Link with the shared object that was made with it. */
#pragma once
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#if defined(__arm__) && defined(__linux__)
#include <sys/auxv.h>
#endif

#ifndef LANEWISE_FIRST_ARGUMENT
#define LANEWISE_FIRST_ARGUMENT 15

/* For several threads, give each its own `part` and `scratch`, and the same other values. */
typedef struct {
    uint32_t dimensions;
    uint64_t size[3], offset[3]; /* only the first `dimensions` are read */
    uint32_t part, parts;        /* this call runs share `part` of `parts`; 0 parts count as 1 */
    void *scratch;               /* aligned to 4096 bytes */
    size_t scratch_size;         /* LANEWISE_SCRATCH_<kernel>, plus each local argument rounded up to 128 bytes */
} lanewise_launch;

/* What a launch or a call returns. */
enum {
    LANEWISE_OK,
    LANEWISE_BAD_RANGE,
    LANEWISE_BAD_SCRATCH,
    LANEWISE_BAD_ALLOCATION, /* only from scripts */
    LANEWISE_NO_MEMORY,      /* likewise */
    LANEWISE_BAD_PROCESSOR   /* this machine lacks the instructions that the library was compiled for */
};

/* An ARMv7 need not have NEON, and only the system can tell. */
static inline int lanewise_has_vectors(void)
{
#if defined(__arm__) && defined(__linux__)
    return getauxval(AT_HWCAP) >> 12 & 1;
#else
    return 1;
#endif
}

typedef void lanewise_entry(const uint64_t *words, const uint64_t *range, void *scratch, void *frame);

static inline uint64_t lanewise_reserve(size_t *used, size_t size)
{
    size_t start = *used, rounded = (size + 127) & ~(size_t)127;
    *used = rounded < size || start + rounded < start ? SIZE_MAX : start + rounded;
    return start;
}

/* `group` is zeros for a kernel that cannot tell how its work-items are grouped. */
static inline int lanewise_call(lanewise_entry *entry, const lanewise_launch *launch, const uint64_t *group,
                                uint64_t *words, size_t used, size_t frame)
{
    uint64_t range[6] = {0}, parts = launch->parts ? launch->parts : 1, count, share, extra;
    uint32_t axis, widest = 0;
    if (launch->dimensions < 1 || launch->dimensions > 3 || launch->part >= parts)
        return LANEWISE_BAD_RANGE;
    if (launch->scratch_size < used || (uintptr_t)launch->scratch % 4096)
        return LANEWISE_BAD_SCRATCH;
    for (axis = 0; axis < 3; axis++) {
        uint64_t size = axis < launch->dimensions ? launch->size[axis] : 1, local = group[axis] ? group[axis] : 1;
        if (size % local)
            return LANEWISE_BAD_RANGE;
        words[axis] = size;
        words[3 + axis] = local;
        words[6 + axis] = range[3 + axis] = size / local;
        words[9 + axis] = axis < launch->dimensions ? launch->offset[axis] : 0;
        words[12 + axis] = launch->dimensions;
        if (range[3 + axis] >= parts || range[3 + axis] > range[3 + widest])
            widest = axis;
    }
    count = range[3 + widest], share = count / parts, extra = count % parts;
    range[widest] = share * launch->part + (launch->part < extra ? launch->part : extra);
    range[3 + widest] = range[widest] + share + (launch->part < extra);
    if (range[0] < range[3] && range[1] < range[4] && range[2] < range[5])
        entry(words, range, launch->scratch, (char *)launch->scratch + frame);
    return LANEWISE_OK;
}
#endif
