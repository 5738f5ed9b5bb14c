#ifndef LANEWISE_SCRIPT_HOST
#define LANEWISE_SCRIPT_HOST 1
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

enum {
    /* constants */
    LANEWISE_OWN_HANDLE = LANEWISE_FRAME_HANDLE + 1, /* the script as an rs_script */
    LANEWISE_MAX_THREADS = 64,
    LANEWISE_LOG_BYTES = 4 << 20
};

/* An allocation of one script. 0 is none. */
typedef uint32_t lanewise_handle;

/* Part of a launch's cells. An end of 0 stands for the whole axis, and so does a null range. */
typedef struct {
    uint32_t start[3], end[3];
} lanewise_range;

typedef struct {
    lanewise_entry *code;
    size_t scratch_bytes, frame_offset, call_bytes;
    int slot, takes_values;
    uint32_t cell_bytes[1 + LANEWISE_MAX_INPUTS]; /* of the output, then of the inputs */
} lanewise_part;

typedef struct {
    uint32_t fields[LANEWISE_DESCRIPTOR_BYTES / 4];
} lanewise_object;

/* Only the first three members are the caller's. One thread at a time may use a script. */
typedef struct lanewise_script {
    uint32_t threads; /* starts as the number of cores */
    void (*on_message)(struct lanewise_script *, int id, const void *data, uint32_t bytes); /* rsSendToClient */
    void *user;

    const lanewise_part *parts;
    int part_count;
    unsigned char *state, *uses;
    lanewise_object *objects;
    uint32_t object_count, calls, *log;
} lanewise_script;

enum { LANEWISE_FREE, LANEWISE_LENT, LANEWISE_CREATED, LANEWISE_REACHED };

static inline void *lanewise_zeros(size_t bytes)
{
    size_t rounded = (bytes | 63) + 1;
    void *memory = aligned_alloc(64, rounded);
    return memory ? memset(memory, 0, rounded) : NULL;
}

static inline void *lanewise_data(const lanewise_script *script, lanewise_handle handle)
{
    void *data;
    memcpy(&data, script->objects[handle < script->object_count ? handle : 0].fields, sizeof data);
    return data;
}

static inline lanewise_object lanewise_describe(const void *data, uint32_t element_bytes, uint32_t x, uint32_t y, uint32_t z)
{
    lanewise_object object = {{0}};
    memcpy(object.fields, &data, sizeof data);
    object.fields[LANEWISE_FIELD_ELEMENT_BYTES] = element_bytes;
    object.fields[LANEWISE_FIELD_DIM_X] = x;
    object.fields[LANEWISE_FIELD_DIM_Y] = y;
    object.fields[LANEWISE_FIELD_DIM_Z] = z;
    object.fields[LANEWISE_FIELD_ROW_BYTES] = element_bytes * x;
    object.fields[LANEWISE_FIELD_ROWS] = (y ? y : 1) * (z ? z : 1);
    object.fields[LANEWISE_FIELD_BYTES] = element_bytes * x * object.fields[LANEWISE_FIELD_ROWS];
    return object;
}

static inline int lanewise_grow(lanewise_script *script)
{
    uint32_t old = script->object_count, count = 2 * old + 16;
    lanewise_object *objects = (lanewise_object *)lanewise_zeros(count * (sizeof *objects + 1));
    if (!objects)
        return 0;
    if (old) {
        memcpy(objects, script->objects, old * sizeof *objects);
        memcpy(objects + count, script->uses, old);
    }
    free(script->objects);
    script->objects = objects, script->uses = (unsigned char *)(objects + count), script->object_count = count;
    return 1;
}

static inline lanewise_handle lanewise_add(lanewise_script *script, lanewise_object object, unsigned char use)
{
    lanewise_handle handle = LANEWISE_OWN_HANDLE + 1;
    while (handle < script->object_count && script->uses[handle] != LANEWISE_FREE)
        handle++;
    if (handle == script->object_count && !lanewise_grow(script))
        return 0;
    script->objects[handle] = object, script->uses[handle] = use;
    return handle;
}

/* Lends the script the caller's memory: rows without gaps, aligned to 4 bytes and up to 1 GiB. An axis that is missing
   has a size of 0, and a vector of three takes the room of four. Gives 0 if any of that is amiss. */
static inline lanewise_handle lanewise_allocation(lanewise_script *script, void *data, uint32_t element_bytes, uint32_t x,
                                                  uint32_t y, uint32_t z)
{
    double bytes = (double)element_bytes * x * (y ? y : 1) * (z ? z : 1);
    if (!data || (uintptr_t)data % 4 || bytes < 1 || bytes > (double)LANEWISE_MAX_ALLOCATION_BYTES || (z && !y))
        return 0;
    return lanewise_add(script, lanewise_describe(data, element_bytes, x, y, z), LANEWISE_LENT);
}

/* Likewise, for a frame of even width and height. */
static inline lanewise_handle lanewise_nv21(lanewise_script *script, void *data, uint32_t width, uint32_t height)
{
    lanewise_handle handle = (width | height) % 2 || height >> 30 ? 0 : lanewise_allocation(script, data, 1, width, height / 2 * 3, 0);
    uint32_t *fields = script->objects[handle].fields;
    if (handle) {
        fields[LANEWISE_FIELD_DIM_Y] = fields[LANEWISE_FIELD_ROWS] = height;
        fields[LANEWISE_FIELD_PLANE_V] = width * height, fields[LANEWISE_FIELD_PLANE_U] = width * height + 1;
        fields[LANEWISE_FIELD_CHROMA_ROW_BYTES] = width, fields[LANEWISE_FIELD_CHROMA_STEP] = 2;
    }
    return handle;
}

/* The script touches the memory no more. A later allocation may get the same handle. */
static inline void lanewise_release(lanewise_script *script, lanewise_handle handle)
{
    if (handle >= script->object_count || script->uses[handle] == LANEWISE_FREE)
        return;
    if (script->uses[handle] != LANEWISE_LENT)
        free(lanewise_data(script, handle));
    memset(&script->objects[handle], 0, sizeof(lanewise_object));
    script->uses[handle] = LANEWISE_FREE;
}

static inline void lanewise_delete(lanewise_script *script)
{
    if (!script)
        return;
    for (lanewise_handle handle = 0; handle < script->object_count; handle++)
        lanewise_release(script, handle);
    free(script->objects), free(script->state), free(script->log), free(script);
}

static inline int lanewise_bind(lanewise_script *script, size_t offset, size_t bytes, int shift, lanewise_handle handle)
{
    uint64_t pointer = (uint64_t)handle << shift;
    if (pointer >> (8 * bytes - 1))
        return LANEWISE_BAD_ALLOCATION;
    memcpy(script->state + offset, &pointer, bytes);
    return LANEWISE_OK;
}

/* `record` is an offset and a handle, an rs_data_type, a count and the values. */
static inline void lanewise_print(const lanewise_script *script, const uint32_t *record)
{
    uint32_t bytes = record[1] < script->object_count ? script->objects[record[1]].fields[LANEWISE_FIELD_BYTES] : 0;
    if (record[0] < bytes)
        fprintf(stderr, "%.*s", (int)(bytes - record[0]), (const char *)lanewise_data(script, record[1]) + record[0]);
    for (uint32_t index = 0; index < record[3]; index++) {
        long long whole;
        double real;
        memcpy(&whole, record + 4 + 2 * index, 8), memcpy(&real, &whole, 8);
        if (record[2] >= 1 && record[2] <= 3)
            fprintf(stderr, " %g", real);
        else
            fprintf(stderr, record[2] == 0 ? " %#llx" : record[2] < 8 ? " %lld" : " %llu", whole);
    }
    fputc('\n', stderr);
}

static inline int lanewise_drain(lanewise_script *script)
{
    int status = LANEWISE_OK;
    uint32_t *log = script->log, used = log[0] < log[1] ? log[0] : log[1], *first = log + LANEWISE_LOG_HEADER_BYTES / 4;
    for (uint32_t *record = first; record + 2 <= first + used / 4 && record[0]; record += record[1] / 4) {
        if (record[0] == LANEWISE_RECORD_DEBUG)
            lanewise_print(script, record + 2);
        else if (record[0] == LANEWISE_RECORD_MESSAGE && script->on_message)
            script->on_message(script, (int)record[2], record + 4, record[3]);
        else if (record[0] == LANEWISE_RECORD_TOO_LONG)
            status = LANEWISE_NO_MEMORY;
    }
    if (log[0] > log[1])
        fputs("One launch wrote over 4 MiB of rsDebug lines and messages, and the rest were lost\n", stderr);
    memset(first, 0, used);
    log[0] = 0;
    return status;
}

typedef struct {
    const lanewise_part *part;
    lanewise_launch launch;
    uint64_t words[LANEWISE_FIRST_ARGUMENT + 4];
    pthread_t thread;
    int has_thread;
} lanewise_share;

static inline void *lanewise_work(void *own)
{
    static const uint64_t no_group[3] = {0, 0, 0};
    lanewise_share *share = (lanewise_share *)own;
    lanewise_call(share->part->code, &share->launch, no_group, share->words, 0, share->part->frame_offset);
    return NULL;
}

/* Starts a thread for each share but the first, and waits for them. */
static inline int lanewise_run(lanewise_script *script, const lanewise_part *part, uint32_t *call, const uint32_t size[3])
{
    lanewise_share shares[LANEWISE_MAX_THREADS];
    uint64_t most = (uint64_t)size[0] * size[1] * size[2] / 16;
    uint32_t count = script->threads < LANEWISE_MAX_THREADS ? script->threads : (uint32_t)LANEWISE_MAX_THREADS;
    size_t each = (part->scratch_bytes | 4095) + 1;
    struct timeval now;
    count = count == 0 || most == 0 ? 1 : most < count ? (uint32_t)most : count;
    char *scratch = (char *)aligned_alloc(4096, count * each);
    if (!scratch)
        return LANEWISE_NO_MEMORY;
    gettimeofday(&now, NULL);
    uint64_t times[2] = {(uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_usec * 1000, (uint64_t)now.tv_sec};
    uint64_t blocks[4] = {(uintptr_t)script->state, (uintptr_t)script->objects, (uintptr_t)call, (uintptr_t)script->log};
    memcpy(call + LANEWISE_CALL_UPTIME, times, sizeof times);
    call[LANEWISE_CALL_OBJECT_COUNT] = script->object_count, call[LANEWISE_CALL_SEED] = ++script->calls;
    for (uint32_t index = 0; index < count; index++) {
        lanewise_launch launch = {3, {size[0], size[1], size[2]}, {0, 0, 0}, index, count, scratch + index * each, each};
        shares[index].part = part, shares[index].launch = launch;
        memcpy(shares[index].words + LANEWISE_FIRST_ARGUMENT, blocks, sizeof blocks);
        shares[index].has_thread = index && !pthread_create(&shares[index].thread, NULL, lanewise_work, &shares[index]);
    }
    for (uint32_t index = 0; index < count; index++) {
        if (shares[index].has_thread)
            pthread_join(shares[index].thread, NULL);
        else
            lanewise_work(&shares[index]);
    }
    free(scratch);
    return lanewise_drain(script);
}

/* Fills in a call block's launch. The code takes the sizes of its own cells on trust. */
static inline int lanewise_check(const lanewise_script *script, const lanewise_part *part, const lanewise_handle *cells,
                                 const lanewise_range *range, uint32_t *call, uint32_t size[3])
{
    static const lanewise_range all = {{0, 0, 0}, {0, 0, 0}};
    const uint32_t *dims = NULL;
    range = range ? range : &all;
    for (int index = 0; index <= LANEWISE_MAX_INPUTS; index++) {
        const uint32_t *fields = script->objects[cells[index] < script->object_count ? cells[index] : 0].fields;
        const uint32_t *own = fields + LANEWISE_FIELD_DIM_X, bytes = part->cell_bytes[index], rows = fields[LANEWISE_FIELD_ROWS];
        if (bytes && (rows ? fields[LANEWISE_FIELD_ELEMENT_BYTES] != bytes : part->takes_values))
            return LANEWISE_BAD_ALLOCATION;
        dims = dims || !rows ? dims : own;
        for (int axis = 0; rows && axis < 3; axis++)
            if (own[axis] != dims[axis] && own[axis] + dims[axis] != 1)
                return LANEWISE_BAD_RANGE;
        call[index ? LANEWISE_CALL_INPUTS + index - 1 : LANEWISE_CALL_OUTPUT] = cells[index];
    }
    dims = dims ? dims : range->end;
    for (int axis = 0; axis < 3; axis++) {
        uint32_t length = dims[axis] ? dims[axis] : 1, start = range->end[axis] ? range->start[axis] : 0;
        uint32_t end = range->end[axis] && range->end[axis] < length ? range->end[axis] : length;
        call[LANEWISE_CALL_START + axis] = start, call[LANEWISE_CALL_END + axis] = end;
        call[LANEWISE_CALL_DIMS + axis] = dims[axis];
        size[axis] = start < end ? end - start : 0;
    }
    return dims[0] ? LANEWISE_OK : LANEWISE_BAD_RANGE;
}

static inline int lanewise_for_each(lanewise_script *script, int index, const lanewise_handle *cells,
                                    const lanewise_range *range, uint32_t user_offset, lanewise_handle user_data)
{
    const lanewise_part *part = &script->parts[index];
    uint32_t *call = (uint32_t *)lanewise_zeros(part->call_bytes), size[3];
    int status = call ? lanewise_check(script, part, cells, range, call, size) : LANEWISE_NO_MEMORY;
    if (status == LANEWISE_OK) {
        call[LANEWISE_CALL_USER_DATA] = user_offset, call[LANEWISE_CALL_USER_DATA + 1] = user_data;
        status = lanewise_run(script, part, call, size);
    }
    free(call);
    return status;
}

/* The cells are shared out by their number alone, so floats are added in the order of `lanewise run`. */
static inline int lanewise_reduce(lanewise_script *script, int index, const lanewise_handle *cells,
                                  const lanewise_range *range, uint32_t each, void *result, uint32_t result_bytes)
{
    const lanewise_part *part = &script->parts[index];
    size_t call_bytes = part[0].call_bytes > part[1].call_bytes ? part[0].call_bytes : part[1].call_bytes;
    uint32_t *call = (uint32_t *)lanewise_zeros(call_bytes), size[3] = {0, 0, 0}, one[3] = {1, 1, 1};
    int status = call ? lanewise_check(script, part, cells, range, call, size) : LANEWISE_NO_MEMORY;
    uint64_t cell_count = (uint64_t)size[0] * size[1] * size[2], rows = cell_count / 256 / (each ? each : 1);
    uint32_t items[3] = {LANEWISE_REDUCTION_LANES, rows < 1 ? 1 : rows < 64 ? (uint32_t)rows : 64, 1};
    uint32_t count = items[0] * items[1];
    size_t result_at = ((size_t)count * each | 63) + 1;
    char *room = result_at > (size_t)LANEWISE_MAX_ALLOCATION_BYTES ? NULL : (char *)lanewise_zeros(result_at + result_bytes);
    lanewise_handle sums = lanewise_allocation(script, room, each, count, 0, 0);
    lanewise_handle out = sums ? lanewise_allocation(script, room + result_at, result_bytes, 1, 0, 0) : 0;
    status = status ? status : !cell_count ? LANEWISE_BAD_RANGE : !out ? LANEWISE_NO_MEMORY : LANEWISE_OK;
    if (status == LANEWISE_OK) {
        call[LANEWISE_CALL_ACCUMULATORS] = sums, call[LANEWISE_CALL_ACCUMULATOR_COUNT] = count;
        call[LANEWISE_CALL_OUTPUT] = out;
        script->objects[LANEWISE_FRAME_HANDLE] = lanewise_describe(call, 1, (uint32_t)call_bytes, 0, 0);
        status = lanewise_run(script, part, call, items);
        status = status ? status : lanewise_run(script, part + 1, call, one);
        script->objects[LANEWISE_FRAME_HANDLE] = script->objects[0];
        memcpy(result, room + result_at, result_bytes);
    }
    lanewise_release(script, sums), lanewise_release(script, out), free(room), free(call);
    return status;
}

static inline int lanewise_serve(lanewise_script *script, uint32_t *call)
{
    if (call[LANEWISE_CALL_REQUEST] == LANEWISE_REQUEST_CREATE) {
        lanewise_object object;
        memcpy(&object, call + LANEWISE_CALL_DESCRIPTOR, sizeof object);
        void *data = lanewise_zeros(object.fields[LANEWISE_FIELD_BYTES]);
        memcpy(object.fields, &data, sizeof data);
        if (!(call[LANEWISE_CALL_ANSWER] = data ? lanewise_add(script, object, LANEWISE_CREATED) : 0))
            return free(data), LANEWISE_NO_MEMORY;
    } else if (call[LANEWISE_CALL_REQUEST] == LANEWISE_REQUEST_LAUNCH) {
        lanewise_range range;
        const uint32_t *user = call + LANEWISE_CALL_USER_DATA, target = call[LANEWISE_CALL_SCRIPT];
        memcpy(&range, call + LANEWISE_CALL_START, sizeof range);
        for (int index = 0; index < script->part_count && (target == 0 || target == LANEWISE_OWN_HANDLE); index++)
            if (script->parts[index].slot == (int64_t)call[LANEWISE_CALL_SLOT])
                return lanewise_for_each(script, index, call + LANEWISE_CALL_OUTPUT, &range, user[0], user[1]);
        return LANEWISE_BAD_ALLOCATION;
    }
    return LANEWISE_OK;
}

/* Frees what the script has created, unless its variables or an allocation of objects hold the handle. */
static inline void lanewise_collect(lanewise_script *script)
{
    if (!memchr(script->uses, LANEWISE_CREATED, script->object_count))
        return;
    for (lanewise_handle holder = 0; holder < script->object_count; holder++) {
        const uint32_t *fields = script->objects[holder].fields, *words = (const uint32_t *)lanewise_data(script, holder);
        int holds_handles = holder == LANEWISE_STATE_HANDLE || fields[LANEWISE_FIELD_DATA_TYPE] >= 1000;
        for (uint32_t at = 0; holds_handles && at < fields[LANEWISE_FIELD_BYTES] / 4; at++)
            if (words[at] < script->object_count && script->uses[words[at]] == LANEWISE_CREATED)
                script->uses[words[at]] = LANEWISE_REACHED;
    }
    for (lanewise_handle handle = 0; handle < script->object_count; handle++) {
        if (script->uses[handle] == LANEWISE_CREATED)
            lanewise_release(script, handle);
        else if (script->uses[handle] == LANEWISE_REACHED)
            script->uses[handle] = LANEWISE_CREATED;
    }
}

static inline int lanewise_invoke(lanewise_script *script, int index, const void *arguments, size_t bytes)
{
    const lanewise_part *part = &script->parts[index];
    uint32_t *call = (uint32_t *)lanewise_zeros(part->call_bytes), one[3] = {1, 1, 1};
    int status;
    if (!call)
        return LANEWISE_NO_MEMORY;
    memcpy(call + LANEWISE_CALL_ARGUMENTS, arguments, bytes);
    script->objects[LANEWISE_FRAME_HANDLE] = lanewise_describe(call, 1, (uint32_t)part->call_bytes, 0, 0);
    do {
        status = lanewise_run(script, part, call, one);
        status = status ? status : lanewise_serve(script, call);
    } while (status == LANEWISE_OK && call[LANEWISE_CALL_REQUEST] != LANEWISE_REQUEST_NONE);
    script->objects[LANEWISE_FRAME_HANDLE] = script->objects[0];
    free(call);
    lanewise_collect(script);
    return status;
}

static inline lanewise_script *lanewise_new(const lanewise_part *parts, int part_count, const void *known, size_t known_bytes,
                                            uint32_t state_bytes, int init)
{
    lanewise_script *script = (lanewise_script *)calloc(1, sizeof *script);
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
    if (!script)
        return NULL;
    script->threads = cores < 1 ? 1 : (uint32_t)cores, script->parts = parts, script->part_count = part_count;
    script->state = (unsigned char *)lanewise_zeros(state_bytes);
    script->log = (uint32_t *)calloc(1, LANEWISE_LOG_HEADER_BYTES + LANEWISE_LOG_BYTES);
    if (script->state && script->log && lanewise_grow(script)) {
        memcpy(script->state, known, known_bytes);
        script->objects[LANEWISE_STATE_HANDLE] = lanewise_describe(script->state, 1, state_bytes, 0, 0);
        script->log[1] = LANEWISE_LOG_BYTES;
        if (init < 0 || lanewise_invoke(script, init, known, 0) == LANEWISE_OK)
            return script;
    }
    lanewise_delete(script);
    return NULL;
}
#endif
