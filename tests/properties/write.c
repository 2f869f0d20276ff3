#include "tests/properties/write.h"

#include <string.h>

#include "frontend/frontend.h"
#include "tests/properties/estimate.h"

enum { MAX_INPUTS = 30, MAX_WORK = 400000, MAX_LONG_WORK = 20000000 };
enum { LONG_EXTENT = 33000 }; // enough terms for threads to share a scatter

static void add_stage(Writer *writer, Text *stages, Readable stage, VarList vars,
                      const char *formula) {
    append(writer->context, stages, "%s[%s] = %s\n", stage.name, write_ranges(writer, vars),
           formula);
    PUSH(writer->context, writer->tensors, stage);
}

static void write_stage(Writer *writer, Text *stages, int number) {
    static const int ranks[] = {0, 1, 1, 1, 1, 2, 2, 2, 2, 3};
    Draw *draw = writer->draw;
    Readable stage = {.name = WRITE(writer, "T%d", number), .rank = DRAW_FROM(draw, ranks)};
    stage.rank = writer->is_scattering ? 1 + draw_chance(draw, 50) : stage.rank;
    VarList vars = {0};
    for (int axis = 0; axis < stage.rank; axis++) {
        stage.shape[axis] =
            writer->is_scattering ? writer->extents[1 + axis] : DRAW_FROM(draw, writer->extents);
        PUSH(writer->context, vars, new_var(writer, stage.shape[axis]));
    }
    writer->stage_vars = vars;
    int depth = (int)draw_between(draw, 1, 3);
    const char *formula;
    if (!writer->is_scattering && draw_chance(draw, 15)) {
        stage.labels = max64(DRAW_FROM(draw, writer->extents), 1);
        formula = (draw_chance(draw, 50) ? write_position : write_label)(writer, vars, stage.labels,
                                                                         depth);
    } else {
        stage.kind = draw_kind(writer);
        formula = writer->is_scattering || draw_chance(draw, 40)
                      ? write_reduction(writer, stage.kind, vars, depth - 1)
                      : write_value(writer, stage.kind, vars, depth);
        while (stage.kind == FLOAT && draw_chance(draw, draw->is_f64 ? 60 : 25))
            formula = write_function_of(writer, FLOAT, formula, vars, 0);
    }
    if (draw_chance(draw, 20))
        formula = WRITE(writer, "%s(%s)", write_type(writer, stage.kind), formula);
    add_stage(writer, stages, stage, vars, formula);
}

// Gives the number of stages that it adds.
static int write_serial_stages(Writer *writer, Text *stages, int number) {
    Draw *draw = writer->draw;
    Readable stage = {.name = WRITE(writer, "T%d", number), .kind = draw_kind(writer)};
    VarList vars = {0};
    int count = 1;
    const char *formula;
    if (draw_chance(draw, 35)) {
        for (int64_t rank = draw_between(draw, 1, 3); rank > 0; rank--)
            PUSH(writer->context, vars, new_var(writer, DRAW_FROM(draw, writer->extents)));
        formula = write_running_total(writer, stage.kind, vars);
    } else {
        count = write_recurrence(writer, stages, number);
        if (draw_chance(draw, 70))
            return count;
        Readable state = writer->tensors.items[writer->tensors.count - 1];
        stage = (Readable){.name = WRITE(writer, "T%d", number + count++), .kind = state.kind};
        formula = write_slice(writer, state, &vars);
    }
    EACH (var, vars)
        stage.shape[stage.rank++] = (*var)->extent;
    add_stage(writer, stages, stage, vars, formula);
    return count;
}

static const char *write_source(Draw *draw, bool is_long) {
    static const char *const types[] = {"f32", "f32", "f64", "i32", "i64"};
    Writer writer = {.draw = draw, .context = draw->context};
    draw->var_count = 0;
    writer.extents[0] = is_long ? LONG_EXTENT + draw_between(draw, 0, 999) : draw_extent(draw, 140);
    writer.is_scattering = !draw->is_serial && draw_chance(draw, is_long ? 80 : 20);
    writer.extents[1] = writer.is_scattering ? draw_between(draw, 9, 40) : draw_extent(draw, 36);
    writer.extents[2] = draw_extent(draw, 9);
    append(draw->context, &writer.declarations, "type %s\n",
           draw->is_f64 ? "f64" : DRAW_FROM(draw, types));
    Text stages = {0}, outputs = {0};
    int64_t last = draw_chance(draw, 40) ? 0 : draw_between(draw, 1, 3);
    for (int left = (int)last, number = 0; left >= 0; left--, number++) {
        if (draw->is_serial && (left == last / 2 || draw_chance(draw, 20)))
            number += write_serial_stages(&writer, &stages, number) - 1;
        else
            write_stage(&writer, &stages, number);
        if (left == 0 || draw_chance(draw, draw->is_serial ? 50 : 25))
            append(draw->context, &outputs, "%s T%d", outputs.length > 0 ? "," : "output", number);
    }
    return WRITE(&writer, "%s%s%s\n", writer.declarations.chars, stages.chars, outputs.chars);
}

typedef struct {
    Context *context;
    const char *source;
    Program *program;
} Reading;

static void read_source(void *argument) {
    Reading *reading = argument;
    Source source = {reading->source, strlen(reading->source)};
    reading->program = read_text(reading->context, source, &(ReadOptions){0});
    program_prune(reading->program);
}

// A gather that may stray is refused, not run, if its subscript has folded to a number.
static bool strays_at_a_number(const Program *program) {
    EACH (stage, program->stages)
        EACH_NODE (load, program->context, (*stage)->value)
            for (int axis = 0; load->tensor && !load->padding && axis < load->tensor->rank;
                 axis++) {
                const Index *at = load->indices.items[axis];
                if (index_is_constant(at) &&
                    (at->constant < 0 || at->constant >= load->tensor->shape[axis]))
                    return true;
            }
    return false;
}

Program *write_program(Draw *draw) {
    draw->may_clamp = true;
    bool is_long = draw_chance(draw, 4) && !draw->is_f64;
    for (;;) {
        Reading reading = {draw->context, write_source(draw, is_long), NULL};
        const Fault *fault = attempt(draw->context, read_source, &reading);
        if (fault && fault->kind == FAULT_LIMIT)
            continue;
        if (fault)
            fail(draw->context, fault->kind, NULL, "# %s: %s\n%s", fault->place, fault->message,
                 reading.source);
        Estimate estimate = estimate_program(reading.program);
        bool has_right_size = is_long
                                  ? MAX_WORK < estimate.work && estimate.work <= MAX_LONG_WORK &&
                                        estimate.elements <= MAX_WORK
                                  : estimate.work <= MAX_WORK;
        if ((estimate.is_checkable || draw->is_wild || draw->is_f64) && !estimate.is_large &&
            has_right_size && reading.program->inputs.count <= MAX_INPUTS &&
            !strays_at_a_number(reading.program))
            return reading.program;
    }
}
