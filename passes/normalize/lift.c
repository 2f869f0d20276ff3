// Runs before check_bounds: a reduction that leaves its guard behind then gets guards of its own.
#include "ir/mutate.h"
#include "passes/analysis.h"
#include "passes/recurrence/recurrence.h"
#include "passes/rewrites.h"

typedef struct {
    Program *program;
    const Tensor *owner;
    Mutator nested; // for what lies in a guard, a reduction or an index, where none may stay
} Lifter;

static const Value *lift_every_reduction(Mutator *mutator, const Value *node) {
    const Lifter *lifter = mutator->state;
    const Value *result = mutate_operands(mutator, *node);
    if (node->op != OP_REDUCE)
        return result;
    result = program_store_part(lifter->program, lifter->owner, result);
    result->tensor->label = tensor_title(lifter->owner);
    return result;
}

static const Value *lift_nested_reductions(Mutator *mutator, const Value *node) {
    Lifter *lifter = mutator->state;
    bool nests = node->op == OP_GUARD || node->op == OP_REDUCE;
    Value fields = *node;
    fields.indices = mutate_data(&lifter->nested, node->indices);
    return mutate_arguments(nests ? &lifter->nested : mutator, fields);
}

// In a recurrence, one that needs no state is done beforehand, for all steps at once.
static bool can_stay(Context *context, const Stage *stage) {
    const Value *reduction =
        stage->value->op == OP_REDUCE ? stage->value : find_reduction(context, stage->value);
    if (reduction != stage->value && count_reductions(context, stage->value) != 1)
        return false; // among several, fuse_stages knows better which to take back
    const Recurrence *recurrence = stage->tensor->recurrence;
    return !recurrence || reads_member(context, reduction, recurrence);
}

void lift_reductions(Program *program) {
    Context *context = program->context;
    StageList stages = program_take_stages(program);
    EACH (stage, stages) {
        const Value *value = (*stage)->value;
        Lifter lifter = {.program = program, .owner = (*stage)->tensor};
        lifter.nested = (Mutator){context, lift_every_reduction, &lifter, &(Map){0}};
        Mutator outer = {context, lift_nested_reductions, &lifter, &(Map){0}};
        (*stage)->value = mutate(can_stay(context, *stage) ? &outer : &lifter.nested, value);
        program_add_stage(program, *stage);
    }
}
