// Checks the buffers of a call. They are numbered as in an RtResult.
#include "runtime/runtime.h"

#include <string.h>

enum { RT_SORTED_BUFFERS = 1024 };

typedef struct {
    uintptr_t start;
    size_t bytes;
} RtSpan;

// Buffers that are written, by address. None is empty, and no two overlap.
typedef struct {
    int count;
    int buffers[RT_SORTED_BUFFERS];
} RtWritten;

static inline RtSpan rt_buffer_span(const RtTable *table, const RtCall *call, int buffer) {
    if (buffer == table->input_count + table->output_count) {
        RtSpan workspace = {(uintptr_t)call->workspace, rt_workspace_bytes(table)};
        return workspace;
    }
    RtSpan span = {0, table->buffers[buffer].bytes};
    if (buffer < table->input_count)
        span.start = call->inputs ? (uintptr_t)call->inputs[buffer] : 0;
    else
        span.start = call->outputs ? (uintptr_t)call->outputs[buffer - table->input_count] : 0;
    return span;
}

static RtResult rt_result(RtStatus status, int buffer, int other) {
    RtResult result = {status, buffer, other, 0};
    return result;
}

static bool rt_is_in_place(const RtTable *table, const RtCall *call, int input, int output) {
    if (!table->turns || input >= table->input_count ||
        output >= table->input_count + table->output_count)
        return false;
    RtSpan from = rt_buffer_span(table, call, input), to = rt_buffer_span(table, call, output);
    return from.start == to.start && from.bytes == to.bytes &&
           table->turns[input] <= table->turns[output];
}

// Whether `buffer` stays clear of those that are written. It then joins them, if it is to.
static RtResult rt_check_apart(const RtTable *table, const RtCall *call, RtWritten *written,
                               int buffer, bool joins) {
    RtSpan span = rt_buffer_span(table, call, buffer);
    if (span.bytes == 0)
        return rt_result(RT_DONE, 0, 0);
    int low = 0, high = written->count;
    while (low < high) {
        int middle = (low + high) / 2, other = written->buffers[middle];
        RtSpan taken = rt_buffer_span(table, call, other);
        if (span.start + span.bytes <= taken.start)
            high = middle;
        else if (taken.start + taken.bytes <= span.start)
            low = middle + 1;
        else if (rt_is_in_place(table, call, buffer, other))
            break;
        else
            return joins ? rt_result(RT_OVERLAP, buffer, other)
                         : rt_result(RT_OVERLAP, other, buffer);
    }
    if (joins) {
        int *place = written->buffers + low;
        if (low < written->count)
            memmove(place + 1, place, (size_t)(written->count - low) * sizeof *place);
        *place = buffer;
        written->count++;
    }
    return rt_result(RT_DONE, 0, 0);
}

// A run must not allocate, so the written buffers are sorted a batch at a time, on the stack.
static RtResult rt_check_overlaps(const RtTable *table, const RtCall *call) {
    int count = table->input_count + table->output_count + (call->workspace != NULL);
    RtResult result = rt_result(RT_DONE, 0, 0);
    for (int first = table->input_count; first < count; first += RT_SORTED_BUFFERS) {
        int end = count - first < RT_SORTED_BUFFERS ? count : first + RT_SORTED_BUFFERS;
        RtWritten written;
        written.count = 0;
        for (int buffer = first; buffer < end && result.status == RT_DONE; buffer++)
            result = rt_check_apart(table, call, &written, buffer, true);
        for (int buffer = 0; buffer < first && result.status == RT_DONE; buffer++)
            result = rt_check_apart(table, call, &written, buffer, false);
    }
    return result;
}

RtResult rt_check_buffers(const RtTable *table, const RtCall *call) {
    for (int buffer = 0; buffer < table->input_count + table->output_count; buffer++) {
        RtSpan span = rt_buffer_span(table, call, buffer);
        if (span.bytes > 0 &&
            (span.start == 0 || (span.start & (table->buffers[buffer].element_bytes - 1)) != 0))
            return rt_result(span.start == 0 ? RT_NULL_BUFFER : RT_MISALIGNED, buffer, 0);
    }
    return rt_check_overlaps(table, call);
}
