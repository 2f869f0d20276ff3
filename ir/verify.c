#include "ir/verify.h"

typedef struct {
    Context *context;
    const Stage *stage;
    Map last_writer; // from a tensor to its last place in the list of stages
    Map scopes;      // from a value to its Scope
} Verifier;

typedef struct {
    VarList unbound, reduced;
} Scope;

static _Noreturn void reject(const Verifier *verifier, const char *subject, const char *problem) {
    fail(verifier->context, FAULT_INTERNAL, NULL, "the stage of %s is malformed: %s %s",
         verifier->stage->tensor->name, subject, problem);
}

static void add_vars(Context *context, VarList *vars, VarList more, VarList except) {
    EACH (var, more)
        if (var_position(*vars, *var) < 0 && var_position(except, *var) < 0)
            PUSH(context, *vars, *var);
}

// `inner` are the variables that are bound within the reach of `vars`.
static void verify_binding(const Verifier *verifier, VarList vars, VarList inner) {
    for (int i = 0; i < vars.count; i++)
        if (var_position(vars, vars.items[i]) != i || var_position(inner, vars.items[i]) >= 0)
            reject(verifier, vars.items[i]->name, "is bound twice");
}

static void verify_operation(const Verifier *verifier, const Value *value) {
    const char *name = op_info(value->op)->name;
    if (value->op == OP_REGISTER || value->op == OP_FOLD)
        reject(verifier, name, "belongs to the loop form");
    if (value->op == OP_LOAD && value->indices.count != value->tensor->rank)
        reject(verifier, value->tensor->name, "is read with the wrong number of subscripts");
    if (value->op == OP_INDEX && value->indices.count != 1)
        reject(verifier, name, "needs exactly one index");
    if (value->op == OP_REDUCE && value->reducer != OP_ADD && value->reducer != OP_MAX &&
        value->reducer != OP_MIN)
        reject(verifier, op_info(value->reducer)->name, "is not a reducer");
}

// The scopes of the operands must be known.
static const Scope *verify_node(Verifier *verifier, const Value *value) {
    Context *context = verifier->context;
    verify_operation(verifier, value);
    Scope *scope = NEW(context, Scope);
    for (int i = 0; i < op_info(value->op)->arity; i++) {
        const Scope *inner = map_get(&verifier->scopes, value->args[i]);
        add_vars(context, &scope->unbound, inner->unbound, value->vars);
        add_vars(context, &scope->reduced, inner->reduced, (VarList){0});
    }
    EACH (index, value->indices)
        index_collect_vars(context, *index, &scope->unbound);
    verify_binding(verifier, value->vars, scope->reduced);
    add_vars(context, &scope->reduced, value->vars, (VarList){0});
    map_put(context, &verifier->scopes, value, scope);
    return scope;
}

static void verify_stage(Verifier *verifier, Stage *const *position) {
    Context *context = verifier->context;
    const Stage *stage = verifier->stage = *position;
    if (stage->tensor->is_input || stage->tensor->data)
        reject(verifier, stage->tensor->name, "is an input or has data, but is written");
    if (stage->store.count != stage->tensor->rank)
        reject(verifier, stage->tensor->name, "is written with the wrong number of subscripts");

    Scope root = {0};
    EACH_NODE (node, context, stage->value) {
        root = *verify_node(verifier, node);
        const Tensor *tensor = node->tensor;
        Stage *const *writer =
            tensor ? (Stage *const *)map_get(&verifier->last_writer, tensor) : NULL;
        if (writer && writer >= position)
            reject(verifier, tensor->name, "is read before it is written");
    }
    verify_binding(verifier, stage->vars, root.reduced);
    EACH (index, stage->store)
        index_collect_vars(context, *index, &root.unbound);
    EACH (index, stage->domain)
        index_collect_vars(context, *index, &root.unbound);
    EACH (var, root.unbound)
        if (var_position(stage->vars, *var) < 0)
            reject(verifier, (*var)->name, "is not bound");
}

static void verify_interface(const Program *program, const Map *last_writer) {
    Context *context = program->context;
    Map listed = {0};
    EACH (input, program->inputs) {
        if (!(*input)->is_input || map_get(&listed, *input))
            fail(context, FAULT_INTERNAL, NULL, "the input %s is not marked, or is listed twice",
                 (*input)->name);
        map_put(context, &listed, *input, *input);
    }
    EACH (output, program->outputs) {
        if (!(*output)->is_output || map_get(&listed, *output))
            fail(context, FAULT_INTERNAL, NULL, "the output %s is not marked, or is listed twice",
                 (*output)->name);
        if ((*output)->size > 0 && !map_get(last_writer, *output))
            fail(context, FAULT_INTERNAL, NULL, "the output %s is never written", (*output)->name);
        map_put(context, &listed, *output, *output);
    }
}

void verify_program(const Program *program) {
    Verifier verifier = {.context = program->context};
    EACH (stage, program->stages)
        map_put(program->context, &verifier.last_writer, (*stage)->tensor, (const void *)stage);
    EACH (stage, program->stages)
        verify_stage(&verifier, stage);
    verify_interface(program, &verifier.last_writer);
}
