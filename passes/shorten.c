// LLVM's time grows faster than the length of a function, so a very long formula is computed a part
// at a time. No pass makes one this long: it was written so.

#include "passes/analysis.h"
#include "passes/rewrites.h"

enum {
    LONG_FORMULA_NODES = 500,
    PART_COST = 300, // in vector instructions, at which a part gets a stage
    CONDITION_COST = 2,
};

typedef struct {
    const Value *value;
    int cost; // of what has not been moved to other stages
} Part;

typedef struct {
    Program *program;
    const Stage *owner;
    double room; // the elements that a part may have
    Map done;
} Shortener;

// Returns the value itself if it would take too much room.
static const Value *store_part(Shortener *shortener, const Value *value) {
    VarList vars = value_free_vars(shortener->program->context, value);
    if (vars.count > MAX_RANK || var_points(vars) > shortener->room)
        return value;
    return program_store_part(shortener->program, shortener->owner->tensor, value);
}

// What is under a guard stays, since it may be safe only there.
static Part shorten(Shortener *shortener, const Value *value) {
    Context *context = shortener->program->context;
    const Part *known = map_get(&shortener->done, value);
    if (known)
        return *known;

    Value fields = *value;
    int cost = op_info(value->op)->cost + (value->op == OP_LOAD);
    if (value->op == OP_GUARD)
        cost += CONDITION_COST * value->indices.count + value_cost(context, value);
    for (int i = 0; i < op_info(value->op)->arity && value->op != OP_GUARD; i++) {
        Part operand = shorten(shortener, value->args[i]);
        fields.args[i] = operand.value;
        cost += operand.cost;
    }
    Part part = {value_make(context, fields), cost};
    if (cost >= PART_COST && value != shortener->owner->value)
        part = (Part){store_part(shortener, part.value), 1};
    map_put(context, &shortener->done, value, duplicate(context, &part, 1, sizeof part));
    return part;
}

static void shorten_stage(Program *program, Stage *stage) {
    int64_t room = max64(stage->tensor->size, largest_read(program->context, stage->value));
    Shortener shortener = {.program = program, .owner = stage, .room = (double)room};
    stage->value = shorten(&shortener, stage->value).value;
}

// Needs stages without a domain.
void shorten_formulas(Program *program) {
    StageList stages = program_take_stages(program);
    EACH (stage, stages) {
        if (count_nodes(program->context, (*stage)->value) > LONG_FORMULA_NODES)
            shorten_stage(program, *stage);
        program_add_stage(program, *stage);
    }
}
