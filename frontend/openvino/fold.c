// Shape arithmetic is lowered to stages like everything else, and those stages are computed here.
// So no layer needs a second implementation in order to be folded.
#include <math.h>

#include "frontend/openvino/constants.h"
#include "ir/arithmetic.h"

enum { MAX_STAGE_STEPS = 1 << 20 };

typedef struct {
    const Model *model;
    VarList vars; // those that have values now
    int64_t values[2 * MAX_RANK + 2];
} Point;

static Point new_point(const Model *model) {
    Point point = {.model = model};
    point.vars.items = NEW_ARRAY(model->context, const Var *, COUNT_OF(point.values));
    return point;
}

static int64_t index_at(const Point *point, const Index *index);

static int64_t atom_at(const Point *point, const Atom *atom) {
    switch (atom->kind) {
    case ATOM_VAR: return point->values[var_position(point->vars, atom->var)];
    case ATOM_DIV: return floor_div(index_at(point, atom->left), atom->divisor);
    case ATOM_MOD: return floor_mod(index_at(point, atom->left), atom->divisor);
    default: return index_at(point, atom->left) * index_at(point, atom->right);
    }
}

static int64_t index_at(const Point *point, const Index *index) {
    int64_t sum = index->constant;
    EACH (term, index->terms)
        sum += term->coefficient * atom_at(point, term->atom);
    return sum;
}

// Gives `vars` the values of their row-major `position`, on top of the first `outer` variables.
static void move_to(Point *point, int outer, VarList vars, int64_t position) {
    point->vars.count = outer + vars.count;
    for (int i = vars.count - 1; i >= 0; i--) {
        point->vars.items[outer + i] = vars.items[i];
        point->values[outer + i] = position % vars.items[i]->extent;
        position /= vars.items[i]->extent;
    }
}

static double value_at(Point *point, const Value *value);

static int64_t position_at(const Point *point, const Value *load) {
    int64_t position = 0;
    for (int axis = 0; axis < load->indices.count; axis++)
        position =
            position * load->tensor->shape[axis] + index_at(point, load->indices.items[axis]);
    return position;
}

static double guard_at(Point *point, const Value *guard) {
    EACH (condition, guard->indices)
        if (index_at(point, *condition) < 0)
            return value_at(point, guard->args[1]);
    return value_at(point, guard->args[0]);
}

static double reduction_at(Point *point, const Value *reduction) {
    double total = reducer_identity(reduction->reducer, TYPE_F64);
    int outer = point->vars.count;
    int64_t terms = (int64_t)var_points(reduction->vars);
    for (int64_t term = 0; term < terms; term++) {
        move_to(point, outer, reduction->vars, term);
        total =
            compute(TYPE_F64, reduction->reducer, total, value_at(point, reduction->args[0]), 0);
    }
    point->vars.count = outer;
    return total;
}

static double value_at(Point *point, const Value *value) {
    switch (value->op) {
    case OP_CONSTANT: return value->number;
    case OP_INDEX: return (double)index_at(point, value->indices.items[0]);
    case OP_LOAD: return known_numbers(point->model, value->tensor)[position_at(point, value)];
    case OP_GUARD: return guard_at(point, value);
    case OP_REDUCE: return reduction_at(point, value);
    default: break;
    }
    double args[3] = {0};
    for (int i = 0; i < op_info(value->op)->arity; i++)
        args[i] = value_at(point, value->args[i]);
    return compute(TYPE_F64, value->op, args[0], args[1], args[2]);
}

// Infinite if it reads a tensor that is not known.
static double count_steps(Context *context, VarList vars, const Value *value) {
    ValueList nodes = value_nodes(context, value);
    double steps = var_points(vars) * nodes.count, elements_read = 0;
    EACH (node, nodes) {
        const Tensor *tensor = (*node)->tensor;
        if (tensor && !is_known(tensor))
            return INFINITY;
        elements_read += tensor ? (double)tensor->size : 0;
        steps *= fmax(var_points((*node)->vars), 1);
    }
    return steps + elements_read;
}

Tensor *fold_stage(const Layer *layer, VarList vars, const Value *value) {
    Context *context = layer->context;
    double steps = count_steps(context, vars, value);
    if (var_points(vars) > MAX_FOLDED_ELEMENTS || steps > MAX_STAGE_STEPS ||
        !afford_folding(layer->model, steps))
        return NULL;

    Point point = new_point(layer->model);
    int64_t count = (int64_t)var_points(vars);
    double *numbers = NEW_ARRAY(context, double, count);
    for (int64_t i = 0; i < count; i++) {
        move_to(&point, 0, vars, i);
        double number = value_at(&point, value);
        // An extent may be floor(10 * 0.7), which is 7 in f32 and 6 in f64.
        numbers[i] = layer->kind == NUMBER_F32 ? (float)number : number;
    }
    Integers shape = {0};
    EACH (var, vars)
        PUSH(context, shape, (*var)->extent);
    return constant_of(layer, shape, numbers);
}

// The stage of `tensor`, the stage of what that is a view of, and so on, as far as they go.
static StageList view_chain(const Model *model, const Tensor *tensor) {
    StageList chain = {0}, stages = model->program->stages;
    for (int i = stages.count - 1; i >= 0 && tensor; i--) {
        if (stages.items[i]->tensor != tensor)
            continue;
        PUSH(model->context, chain, stages.items[i]);
        tensor = stages.items[i]->value->tensor;
    }
    return chain;
}

const double *numbers_behind_views(const Model *model, const Tensor *tensor) {
    if (tensor->is_constant)
        return known_numbers(model, tensor);
    StageList chain = view_chain(model, tensor);
    if (chain.count == 0)
        return NULL;
    const Value *origin = chain.items[chain.count - 1]->value;
    double steps =
        (double)tensor->size * (chain.count + count_steps(model->context, (VarList){0}, origin));
    if (!afford_folding(model, steps))
        return NULL;

    Point point = new_point(model);
    double *numbers = NEW_ARRAY(model->context, double, tensor->size);
    for (int64_t i = 0; i < tensor->size; i++) {
        move_to(&point, 0, chain.items[0]->vars, i);
        for (int link = 1; link < chain.count; link++)
            move_to(&point, 0, chain.items[link]->vars,
                    position_at(&point, chain.items[link - 1]->value));
        numbers[i] = value_at(&point, origin);
    }
    return numbers;
}
