#include "tests/properties/execute.h"

#include <string.h>

enum { MAX_PARTS = 5 };

typedef struct {
    Context *context;
    const Plan *plan;
    GeneratedFunction **functions;
    void **inputs, **outputs;
    char *areas[AREA_WORKSPACE + 1], *scratch;
} Execution;

static void *address_of(const Execution *execution, const Slot *slot) {
    switch (slot->area) {
    case AREA_INPUT: return execution->inputs[slot->offset];
    case AREA_OUTPUT: return execution->outputs[slot->offset];
    case AREA_DATA: return (void *)slot->tensor->data;
    default: return execution->areas[slot->area] + slot->offset;
    }
}

// Tasks are independent, so they may be run in parts, last part first, on spoilt scratch space.
static void run_steps(const Execution *execution, StepList steps) {
    EACH (step, steps) {
        void **buffers = NEW_ARRAY(execution->context, void *, step->slots.count);
        for (int i = 0; i < step->slots.count; i++)
            buffers[i] = address_of(execution, &step->slots.items[i]);
        int64_t tasks = execution->plan->functions.items[step->function]->task->extent;
        int64_t parts = min64(tasks, MAX_PARTS);
        for (int64_t part = parts - 1; part >= 0; part--) {
            memset(execution->scratch, POISON_BYTE, (size_t)execution->plan->scratch_bytes);
            execution->functions[step->function](buffers, tasks * part / parts,
                                                 tasks * (part + 1) / parts, execution->scratch);
        }
    }
}

static size_t bytes_of(const Program *program, const Tensor *tensor) {
    return (size_t)(tensor->size * type_size(program->type));
}

static void **fenced_tensors(const Program *program, TensorList tensors, FenceSide side) {
    void **buffers = NEW_ARRAY(program->context, void *, tensors.count);
    for (int i = 0; i < tensors.count; i++)
        buffers[i] =
            fenced_buffer(program->context, (int64_t)bytes_of(program, tensors.items[i]), side);
    return buffers;
}

static char *fenced_area(Context *context, int64_t bytes, FenceSide side) {
    return fenced_buffer(context, round_up(bytes, CACHE_LINE_BYTES), side);
}

// Fills the inputs that are constant, or the others. The rest hold poison.
static void offer_inputs(const Execution *execution, const Program *program,
                         const void *const *inputs, bool constants) {
    for (int i = 0; i < program->inputs.count; i++) {
        const Tensor *input = program->inputs.items[i];
        if (input->is_constant == constants)
            memcpy(execution->inputs[i], inputs[i], bytes_of(program, input));
        else
            memset(execution->inputs[i], POISON_BYTE, bytes_of(program, input));
    }
}

void **execute_plan(const Program *program, const Plan *plan, GeneratedFunction **functions,
                    const void *const *inputs, FenceSide side) {
    Context *context = program->context;
    Execution execution = {.context = context, .plan = plan, .functions = functions};
    execution.inputs = fenced_tensors(program, program->inputs, side);
    execution.outputs = fenced_tensors(program, program->outputs, side);
    execution.areas[AREA_SETUP] = fenced_area(context, plan->setup_bytes, side);
    execution.areas[AREA_CONSTANTS] = fenced_area(context, plan->constant_bytes, side);
    execution.areas[AREA_WORKSPACE] = fenced_area(context, plan->workspace_bytes, side);
    execution.scratch = fenced_area(context, plan->scratch_bytes, side);

    offer_inputs(&execution, program, inputs, true);
    run_steps(&execution, plan->setup);
    // Of what the setup steps did, only the constants are kept.
    memset(execution.areas[AREA_SETUP], POISON_BYTE, (size_t)plan->setup_bytes);
    memset(execution.areas[AREA_WORKSPACE], POISON_BYTE, (size_t)plan->workspace_bytes);
    for (int i = 0; i < program->outputs.count; i++)
        memset(execution.outputs[i], POISON_BYTE, bytes_of(program, program->outputs.items[i]));

    offer_inputs(&execution, program, inputs, false);
    run_steps(&execution, plan->steps);
    for (int i = 0; i < program->inputs.count; i++) {
        const Tensor *input = program->inputs.items[i];
        if (!input->is_constant &&
            memcmp(execution.inputs[i], inputs[i], bytes_of(program, input)) != 0)
            fail(context, FAULT_INTERNAL, NULL, "the input %s was written to", input->name);
    }
    return execution.outputs;
}
