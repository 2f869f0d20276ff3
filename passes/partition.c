// A concatenation becomes one stage for each part, so that the parts' producers can write in place.
#include "passes/analysis.h"
#include "passes/rewrites.h"
#include "passes/substitute.h"

enum { MAX_PIECES = 256 };

// Finds a choice between two computed values that is made by comparing an output variable with a
// constant. The second range begins at `cut`.
static const Var *find_choice(Context *context, const Stage *stage, int64_t *cut) {
    ValueList nodes = value_nodes(context, stage->value);
    for (int i = nodes.count - 1; i >= 0; i--) {
        const Value *guard = nodes.items[i];
        if (guard->op != OP_GUARD || guard->args[1]->op == OP_CONSTANT)
            continue;
        EACH (condition, guard->indices) {
            const Term *term = (*condition)->terms.items;
            if ((*condition)->terms.count != 1 || var_position(stage->vars, term->atom->var) < 0)
                continue;
            *cut = term->coefficient > 0 ? -(*condition)->constant : (*condition)->constant + 1;
            return term->atom->var;
        }
    }
    return NULL;
}

static void restrict_var(const Program *program, Stage *stage, const Var *var, int64_t start,
                         int64_t end) {
    Substitution substitution = {.context = program->context};
    rebind_range(&substitution, var, start, end - start);
    substitute_stage(&substitution, stage);
    simplify_stage(program, stage);
}

StageList partition_stage(const Program *program, Stage *stage) {
    Context *context = program->context;
    StageList pieces = {0};
    PUSH(context, pieces, stage);
    for (int i = 0; i < pieces.count && pieces.count < MAX_PIECES;) {
        int64_t cut;
        const Var *var = find_choice(context, pieces.items[i], &cut);
        if (!var) {
            i++;
            continue;
        }
        Stage *rest = duplicate(context, pieces.items[i], 1, sizeof(Stage));
        restrict_var(program, pieces.items[i], var, 0, cut);
        restrict_var(program, rest, var, cut, var->extent);
        PUSH(context, pieces, rest);
    }
    return pieces;
}
