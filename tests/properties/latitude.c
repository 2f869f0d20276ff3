// On whole numbers, the liberties of precise math can change a result in just these places:
//  - a product of a padding zero and something that is not finite, which may be skipped. A
//    comparison of indices gives such zeros too;
//  - a guard's infinity plus something that is not finite, which may stay that infinity;
//  - a sum that reads the padding of a stage that is not finite, since that may move to a factor;
//  - a sum of products in which infinities make a NaN, since a factor may be taken outside it;
//  - a product of an infinity and something rounded, which may have become 0.
// What is computed from such a result is open too, unless a guard hides it.
#include "tests/properties/latitude.h"

#include <math.h>

#include "ir/arithmetic.h"
#include "tests/points.h"

typedef struct {
    double number;
    bool is_open, is_rounded;
    bool reads_data, follows_comparison;
    bool is_padding;    // a zero or an infinity from padding or a guard, or what follows from one
    bool pads_products; // the padding of a stage that is not finite
    bool has_infinite_factor; // it is a product, and one factor is infinite
} Element;

typedef struct {
    ElementType type;
    int64_t *points;   // by a variable's id
    Map not_finite;    // the stages with such an element
    Element **tensors; // by a tensor's id
} Evaluator;

static Element evaluate(Evaluator *self, const Value *value);

static Element evaluate_load(const Evaluator *self, const Value *load) {
    int64_t position = 0;
    for (int axis = 0; axis < load->tensor->rank; axis++) {
        int64_t at = index_at(self->points, load->indices.items[axis]);
        if (at < 0 || at >= load->tensor->shape[axis])
            return (Element){.is_padding = true,
                             .pads_products = map_get(&self->not_finite, load->tensor) != NULL};
        position = position * load->tensor->shape[axis] + at;
    }
    return self->tensors[load->tensor->id][position];
}

static Element evaluate_guard(Evaluator *self, const Value *guard) {
    const Value *chosen = guard->args[!all_hold_at(self->points, guard->indices)];
    Element fill = evaluate(self, chosen);
    fill.is_padding |= (chosen == guard->args[1] || chosen->op == OP_CONSTANT) &&
                       (fill.number == 0 || isinf(fill.number));
    return fill;
}

static Element evaluate_reduction(Evaluator *self, const Value *reduction) {
    Element total = {reduction->reducer == OP_ADD   ? 0
                     : reduction->reducer == OP_MAX ? -INFINITY
                                                    : INFINITY,
                     .is_padding = true};
    for (int64_t point = 0; point < (int64_t)var_points(reduction->vars); point++) {
        go_to_point(self->points, reduction->vars, point);
        Element term = evaluate(self, reduction->args[0]);
        total.number = compute_number(self->type, reduction->reducer, total.number, term.number, 0);
        total.is_open |= term.is_open;
        total.is_open |= term.pads_products && reduction->reducer == OP_ADD;
        total.is_rounded |= term.is_rounded;
        total.reads_data |= term.reads_data;
        total.is_padding &= term.is_padding;
        total.has_infinite_factor |= term.has_infinite_factor;
    }
    if (reduction->reducer == OP_ADD)
        total.is_open |= total.has_infinite_factor && isnan(total.number);
    return total;
}

static Element evaluate_operation(Evaluator *self, const Value *value) {
    Element args[3] = {0};
    for (int i = 0; i < op_info(value->op)->arity; i++)
        args[i] = evaluate(self, value->args[i]);
    Element a = args[0], b = args[1];
    Element result = {compute_number(self->type, value->op, a.number, b.number, args[2].number),
                      .is_open = a.is_open || b.is_open || args[2].is_open};
    result.is_rounded =
        a.is_rounded || b.is_rounded || args[2].is_rounded || op_info(value->op)->needs_float;
    result.reads_data = a.reads_data || b.reads_data || args[2].reads_data;
    result.follows_comparison =
        a.follows_comparison || b.follows_comparison || op_compares(value->op);
    result.is_padding = result.follows_comparison && !result.reads_data && result.number == 0;
    bool adds = value->op == OP_ADD || value->op == OP_SUB;
    for (int i = 0; i < op_info(value->op)->arity; i++) {
        result.is_padding |= args[i].is_padding && (result.number == 0 || isinf(result.number));
        result.is_open |=
            adds && args[i].is_padding && isinf(args[i].number) && isnan(result.number);
    }
    if (value->op == OP_MUL || value->op == OP_DIV) {
        result.is_padding = a.is_padding || b.is_padding;
        result.is_open |= result.is_padding && isnan(result.number);
        result.has_infinite_factor =
            a.has_infinite_factor || b.has_infinite_factor || isinf(a.number) || isinf(b.number);
        result.is_open |= result.has_infinite_factor && result.is_rounded;
    }
    return result;
}

static Element evaluate(Evaluator *self, const Value *value) {
    switch (value->op) {
    case OP_CONSTANT: return (Element){.number = value_number(value)};
    case OP_INDEX:
        return (Element){.number = (double)index_at(self->points, *value->indices.items)};
    case OP_LOAD: return evaluate_load(self, value);
    case OP_GUARD: return evaluate_guard(self, value);
    case OP_REDUCE: return evaluate_reduction(self, value);
    default: return evaluate_operation(self, value);
    }
}

bool **find_open_elements(const Program *program, const void *const *inputs) {
    Context *context = program->context;
    Evaluator self = {.type = program->type,
                      .points = new_points(context),
                      .tensors = NEW_ARRAY(context, Element *, next_id(context))};
    for (int i = 0; i < program->inputs.count; i++) {
        const Tensor *input = program->inputs.items[i];
        Element *elements = self.tensors[input->id] = NEW_ARRAY(context, Element, input->size);
        for (int64_t position = 0; position < input->size; position++)
            elements[position] =
                (Element){element_at(input->type, inputs[i], position), .reads_data = true};
    }
    EACH (stage, program->stages) {
        const Tensor *tensor = (*stage)->tensor;
        Element *elements = self.tensors[tensor->id] = NEW_ARRAY(context, Element, tensor->size);
        for (int64_t position = 0; position < tensor->size; position++) {
            go_to_point(self.points, (*stage)->vars, position);
            elements[position] = evaluate(&self, (*stage)->value);
            if (!isfinite(elements[position].number) || elements[position].is_open)
                map_put(context, &self.not_finite, tensor, tensor);
        }
    }
    bool **is_open = NEW_ARRAY(context, bool *, program->outputs.count);
    for (int i = 0; i < program->outputs.count; i++) {
        const Tensor *output = program->outputs.items[i];
        is_open[i] = NEW_ARRAY(context, bool, output->size);
        for (int64_t position = 0; position < output->size; position++)
            is_open[i][position] = self.tensors[output->id][position].is_open;
    }
    return is_open;
}
