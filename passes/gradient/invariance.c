// In exp(S - M) / sum exp(S - M), the adjoint of M is 0, but only as a sum of terms that cancel,
// and would cost passes over all of S to find. So each extreme is tried: add some d to its
// elements, and follow what that does to the values after it.
#include <math.h>

#include "passes/analysis.h"
#include "passes/gradient/phases.h"
#include "passes/substitute.h"

typedef enum { UNMOVED, SHIFTED, SCALED, UNKNOWN } ResponseKind;

// A value gets rate * d[element] added to it, or is multiplied by the exponential of that.
typedef struct {
    ResponseKind kind;
    double rate;
    IndexList element;
} Response;

enum { MAX_MOVED = 64 }; // stages that one extreme is followed through

static const Response NO_RULE = {.kind = UNKNOWN};

typedef struct {
    Context *context;
    const Map *stage_of;
    Map responses; // of the nodes and the tensors that move
} Probe;

static Response response_of(const Probe *probe, const void *node_or_tensor) {
    const Response *response = node_or_tensor ? map_get(&probe->responses, node_or_tensor) : NULL;
    return response ? *response : (Response){0};
}

static void note_response(Probe *probe, const void *node_or_tensor, Response response) {
    if (response.kind != UNMOVED)
        map_put(probe->context, &probe->responses, node_or_tensor,
                duplicate(probe->context, &response, 1, sizeof response));
}

static Response at_rate(Response response, double factor) {
    response.rate *= factor;
    return isfinite(response.rate) ? response : NO_RULE;
}

// Of a sum of shifted values, or of a product of scaled ones.
static Response composed(ResponseKind kind, Response a, Response b) {
    if ((a.kind != UNMOVED && a.kind != kind) || (b.kind != UNMOVED && b.kind != kind))
        return NO_RULE;
    if (a.kind == UNMOVED || b.kind == UNMOVED)
        return a.kind == UNMOVED ? b : a;
    a.rate += b.rate;
    return !SAME_ITEMS(a.element, b.element) ? NO_RULE : a.rate == 0 ? (Response){0} : a;
}

static bool is_fixed_point(const Value *value, Response response) {
    return response.kind == SCALED ? value_is_number(value, 0)
                                   : value->op == OP_CONSTANT && isinf(value_number(value));
}

// Of a choice between two values, which must move alike.
static Response shared(const Probe *probe, const Value *first, const Value *second) {
    Response a = response_of(probe, first), b = response_of(probe, second);
    if (is_fixed_point(first, b) || is_fixed_point(second, a))
        return a.kind == UNMOVED ? b : a;
    return a.kind == b.kind && a.rate == b.rate && SAME_ITEMS(a.element, b.element) ? a : NO_RULE;
}

static Response response_of_load(const Probe *probe, const Value *load) {
    Response response = response_of(probe, load->tensor);
    if (response.kind == UNMOVED)
        return response;
    Substitution at = substitution_at(probe->context, map_get(probe->stage_of, load->tensor), load);
    response.element = substitute_indices(&at, response.element);
    return load->padding && response.kind == SHIFTED ? NO_RULE : response;
}

static Response response_of_reduction(const Value *reduction, Response term) {
    EACH (subscript, term.element)
        if (index_uses_any(*subscript, reduction->vars))
            return NO_RULE;
    bool is_extreme = reduction->reducer == OP_MAX || reduction->reducer == OP_MIN;
    return is_extreme || (reduction->reducer == OP_ADD && term.kind == SCALED) ? term : NO_RULE;
}

static Response response_of_product(const Value *node, Response a, Response b) {
    const Value *left = node->args[0], *right = node->args[1];
    if (a.kind == SHIFTED && right->op == OP_CONSTANT)
        return at_rate(a, node->op == OP_MUL ? value_number(right) : 1 / value_number(right));
    if (b.kind == SHIFTED && left->op == OP_CONSTANT && node->op == OP_MUL)
        return at_rate(b, value_number(left));
    return composed(SCALED, a, at_rate(b, node->op == OP_MUL ? 1 : -1));
}

static Response find_response(const Probe *probe, const Value *node) {
    ValueList data = node_data(probe->context, node);
    EACH (each, data)
        if (response_of(probe, *each).kind != UNMOVED)
            return NO_RULE;
    if (node->op == OP_LOAD)
        return response_of_load(probe, node);
    Response a = response_of(probe, node->args[0]), b = response_of(probe, node->args[1]);
    if (a.kind == UNMOVED && b.kind == UNMOVED && response_of(probe, node->args[2]).kind == UNMOVED)
        return a;
    switch (node->op) {
    case OP_ADD:
    case OP_SUB:
        return a.kind == SCALED ? shared(probe, node->args[0], node->args[1])
                                : composed(SHIFTED, a, at_rate(b, node->op == OP_ADD ? 1 : -1));
    case OP_NEG: return at_rate(a, a.kind == SHIFTED ? -1 : 1);
    case OP_MUL:
    case OP_DIV: return response_of_product(node, a, b);
    case OP_EXP: return a.kind == SHIFTED ? (Response){SCALED, a.rate, a.element} : NO_RULE;
    case OP_LOG: return a.kind == SCALED ? (Response){SHIFTED, a.rate, a.element} : NO_RULE;
    case OP_CAST: return is_float(node->type) ? a : NO_RULE;
    case OP_GUARD:
    case OP_MAX:
    case OP_MIN: return shared(probe, node->args[0], node->args[1]);
    case OP_SELECT:
        return a.kind == UNMOVED ? shared(probe, node->args[1], node->args[2]) : NO_RULE;
    case OP_REDUCE: return response_of_reduction(node, a);
    default: return NO_RULE;
    }
}

// `last_readers` maps a tensor to the place in the list of the last stage that reads it.
static bool is_stabilizer(Probe *probe, Stage *const *tried, const Map *last_readers) {
    Response response = {SHIFTED, 1, (*tried)->store};
    int moved = 0;
    for (Stage *const *stage = tried, *const *last = tried; stage <= last; stage++) {
        const Tensor *tensor = (*stage)->tensor;
        if (stage != tried)
            EACH_NODE (node, probe->context, (*stage)->value) {
                note_response(probe, node, response = find_response(probe, node));
                if (response.kind == UNKNOWN)
                    return false;
            }
        if (response.kind == UNMOVED)
            continue;
        if (tensor->is_output || tensor->recurrence || ++moved > MAX_MOVED)
            return false;
        note_response(probe, tensor, response);
        Stage *const *reader = (Stage *const *)map_get(last_readers, tensor);
        last = reader && reader > last ? reader : last;
    }
    return true;
}

// An extreme, or what is made from one element by element, such as a bound on it.
static bool follows_extreme(Context *context, const Stage *stage, const Map *candidates) {
    EACH_NODE (node, context, stage->value)
        if ((node->op == OP_REDUCE && (node->reducer == OP_MAX || node->reducer == OP_MIN)) ||
            (node->tensor && node->tensor->size == stage->tensor->size &&
             map_get(candidates, node->tensor)))
            return true;
    return false;
}

Map find_stabilizers(const Program *program) {
    Context *context = program->context;
    Map stage_of = {0}, last_readers = {0}, candidates = {0}, stabilizers = {0};
    EACH (stage, program->stages) {
        map_put(context, &stage_of, (*stage)->tensor, *stage);
        TensorList reads = stage_reads(context, *stage);
        EACH (read, reads)
            map_put(context, &last_readers, *read, (const void *)stage);
    }
    EACH (stage, program->stages) {
        const Tensor *tensor = (*stage)->tensor;
        if (!is_float(tensor->type) || !follows_extreme(context, *stage, &candidates))
            continue;
        Probe probe = {.context = context, .stage_of = &stage_of};
        map_add(context, is_stabilizer(&probe, stage, &last_readers) ? &stabilizers : &candidates,
                tensor);
    }
    return stabilizers;
}
