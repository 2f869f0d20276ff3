// A dot-product instruction takes several steps of a sum in each lane. So a variable of the sum is
// split, and the neighbouring values of each operand along it make one i32, a word:
//
//     sum(k:1024) A[i, k] * B[k, j]    becomes    sum(k:256) dot(A_words[i, k], B_words[k, j])
//
// That is a contraction of i32 tensors, which is tiled and packed like any other. In bf16 math a
// sum of f32 is taken likewise, over copies of its operands that are rounded.
#include <math.h>

#include "ir/loops.h"
#include "passes/algebra/table.h"
#include "passes/analysis.h"
#include "passes/estimates.h"
#include "passes/placement/compressed.h"
#include "passes/schedule/scheduler.h"
#include "passes/substitute.h"

enum {
    WORD_BYTES = 4,
    MIN_REUSE = 4,          // of each word, to be worth a pass that stores it
    MIN_ROUNDED_TERMS = 16, // of a sum in bf16, along the variable that is split
};

// A table that is yet to be made.
typedef struct {
    const Value *value;
    TableAxisList axes;
} Copy;

typedef struct {
    const Value *value;
    ElementType type;   // of the parts of its words, as the instruction reads them
    int64_t bias;       // is added to each part, to give it that type
    bool clears_tail;   // its parts past the variable's end are 0
    const Value *words; // if it is read as it is; else there is a copy, of words or of their parts
    Copy copy;
} Operand;

typedef struct {
    Program *program;
    Context *context;
    const Target *target;
    Map *views;
    Stage *stage;
    const Value *reduction;
    Operand operands[2];
    IndexList conditions;      // round the product, which do not use `var`
    const Var *var;            // that is split
    const Var *padded, *words; // its values up to the end of the last word, and those words
    int parts;                 // of a word
} Product;

static double free_points(Context *context, const Value *value) {
    return var_points(value_free_vars(context, value));
}

static const Value *largest_load(Context *context, const Value *value) {
    const Value *largest = NULL;
    EACH_NODE (node, context, value)
        if (node->op == OP_LOAD && (!largest || node->tensor->size > largest->tensor->size))
            largest = node;
    return largest;
}

static int64_t stride_in(Context *context, const Value *value, const Var *var) {
    const Value *load = largest_load(context, value);
    if (!load)
        return 0;
    return abs64(index_coefficient(element_position(context, load->tensor, load->indices), var));
}

static bool fits(const Value *value, ElementType type) {
    return interval_contains(type_range(type), value->range);
}

static const Value *integer(Context *context, int64_t number) {
    return value_constant(context, TYPE_I32, (double)number);
}

// Whether it is a sum of floats, whose operands are rounded to bf16.
static bool rounds(const Product *product) {
    return is_float(product->reduction->type);
}

static const Value *zero_of(const Product *product) {
    return value_constant(product->context, product->reduction->type, 0);
}

static const Value *in_each_byte(Context *context, int64_t byte) {
    return integer(context, (int32_t)((uint8_t)byte * 0x01010101U));
}

// Finds the two factors, and the narrowest type of each.
static bool find_operands(Product *product) {
    const Value *term = product->reduction->args[0];
    for (; term->op == OP_GUARD && term->args[1] == zero_of(product); term = term->args[0])
        PUSH_ALL(product->context, product->conditions, term->indices);
    if (term->op != OP_MUL)
        return false;
    for (int i = 0; i < 2; i++) {
        const Value *value = term->args[i];
        ElementType type = rounds(product)        ? TYPE_BF16
                           : fits(value, TYPE_I8) ? TYPE_I8
                           : fits(value, TYPE_U8) ? TYPE_U8
                                                  : TYPE_I16;
        if (!largest_load(product->context, value) || (type == TYPE_I16 && !fits(value, type)))
            return false;
        product->operands[i] = (Operand){value, .type = type};
    }
    return true;
}

static bool is_constant(const Product *product, const Operand *operand) {
    return reads_only_constants(product->context, operand->value);
}

// How many terms there are for each of the operand's elements.
static double reuse_of(const Product *product, const Operand *operand) {
    Context *context = product->context;
    return var_points(stage_all_vars(context, product->stage)) /
           fmin(free_points(context, operand->value),
                (double)largest_read(context, operand->value));
}

// A byte less its zero point is a byte again once that is added back, and so is one of a signedness
// that the instruction lacks once it is moved by 128. Sums of the other operand make up for a bias.
static bool bias_operand(const Product *product, Operand *operand, ElementType other) {
    ElementType type = has_dot_instruction(product->target, TYPE_U8, other) ? TYPE_U8 : TYPE_I8;
    Interval own = operand->type == TYPE_I16
                       ? interval_hull(operand->value->range, (Interval){0, 0})
                       : type_range(operand->type);
    if (other == TYPE_I16 || interval_length(own) > 1 << 8)
        return false;
    operand->bias = type_range(type).min - own.min;
    operand->type = type;
    return true;
}

// With no instruction for bytes, they are widened if they are used again.
static bool choose_types(Product *product) {
    const Target *target = product->target;
    Operand *a = &product->operands[0], *b = &product->operands[1];
    if (rounds(product))
        return true;
    if (target->byte_dot != BYTE_DOT_NONE && (a->type == TYPE_I16) != (b->type == TYPE_I16) &&
        (a->type == TYPE_I16 ? bias_operand(product, a, b->type)
                             : bias_operand(product, b, a->type)))
        return true;
    bool are_bytes = a->type != TYPE_I16 && b->type != TYPE_I16;
    if (!are_bytes || target->byte_dot == BYTE_DOT_NONE) {
        if (!are_bytes || fmin(reuse_of(product, a), reuse_of(product, b)) >= MIN_REUSE)
            a->type = b->type = TYPE_I16;
        return target->has_pair_dot;
    }
    if (!has_dot_instruction(target, a->type, b->type)) {
        bool sums_a = is_constant(product, a) != is_constant(product, b)
                          ? is_constant(product, a)
                          : reuse_of(product, a) > reuse_of(product, b);
        bias_operand(product, sums_a ? b : a, sums_a ? a->type : b->type);
    }
    return true;
}

// A loop over words cannot skip the terms that a mask leaves out, and takes each as 0 times the
// other operand. That is wrong for an infinite float, and slow if few terms are left.
static bool is_masked(const Product *product, const Var *var) {
    IndexList live = live_terms(product->context, product->reduction), masks = {0};
    EACH (condition, live)
        if (index_uses(*condition, var))
            PUSH(product->context, masks, *condition);
    return masks.count > 0 &&
           (rounds(product) || conditions_share(product->context, masks) * product->parts < 0.5);
}

// The one that fills its words best, and then the one whose neighbours lie closest.
static bool choose_var(Product *product) {
    Context *context = product->context;
    double best = 0;
    EACH (var, product->reduction->vars) {
        int64_t extent = (*var)->extent;
        double score = (double)extent / (double)round_up(extent, product->parts);
        for (Operand *operand = product->operands; operand < product->operands + 2; operand++) {
            bool is_close = stride_in(context, operand->value, *var) == 1;
            score *= !value_uses(context, operand->value, *var)   ? 0
                     : is_close && !is_constant(product, operand) ? 1.1
                                                                  : 1;
        }
        if (score > best && !is_masked(product, *var)) {
            best = score;
            product->var = *var;
        }
    }
    return best > 0 && (!rounds(product) || product->var->extent >= MIN_ROUNDED_TERMS);
}

// A condition on the split variable may change within a word, so an operand must take it.
static bool move_conditions(Product *product) {
    Context *context = product->context;
    IndexList outside = {0};
    EACH (condition, product->conditions) {
        if (!index_uses(*condition, product->var)) {
            PUSH(context, outside, *condition);
            continue;
        }
        if ((*condition)->has_data)
            return false; // clipping the loop saves more
        const Value *guarded[2];
        double growth[2];
        for (int i = 0; i < 2; i++) {
            const Value *value = product->operands[i].value;
            guarded[i] =
                value_guard(context, LIST_OF(IndexList, condition, 1), value, zero_of(product));
            growth[i] = free_points(context, guarded[i]) / free_points(context, value);
        }
        int taker = growth[1] < growth[0];
        product->operands[taker].value = guarded[taker];
    }
    product->conditions = outside;
    return true;
}

static const Value *part_of_word(const Product *product, const Value *value, int part) {
    Context *context = product->context;
    Substitution at_part = {.context = context};
    bind(&at_part, product->padded,
         index_offset(context,
                      index_scale(context, index_var(context, product->words), product->parts),
                      part));
    return substitute_value(&at_part, value);
}

// The memory of an operand read as words, or NULL if it does not lie so along `var`.
static const Value *view_words(const Product *product, const Value *value, const Var *var) {
    Context *context = product->context;
    const Value *load = padded_load(value);
    if (!load || type_size(load->type) * product->parts != WORD_BYTES || load->type == TYPE_BOOL ||
        load->type == TYPE_F16 || load->indices.count == 0 || var->extent % product->parts != 0 ||
        (value != load && !value_is_number(value->args[1], 0)))
        return NULL;
    Tensor *tensor = load->tensor;
    int last = tensor->rank - 1;
    const Index *along = load->indices.items[last];
    const Index *start = index_sub(context, along, index_var(context, var));
    bool is_aligned = tensor->shape[last] % product->parts == 0 &&
                      start->constant % product->parts == 0 && !index_uses(start, var);
    EACH (term, start->terms)
        is_aligned &= term->coefficient % product->parts == 0;
    for (int axis = 0; axis < last; axis++)
        is_aligned &= !index_uses(load->indices.items[axis], var);
    IndexList conditions = value == load ? (IndexList){0} : value->indices;
    EACH (condition, conditions)
        is_aligned &= !index_uses(*condition, var);
    if (!is_aligned)
        return NULL;

    int64_t *shape = duplicate(context, tensor->shape, MAX_RANK, sizeof *shape);
    shape[last] /= product->parts;
    Tensor *view = tensor_new(context, format(context, "%s_words", tensor->name), TYPE_I32, shape,
                              tensor->rank);
    view->is_constant = tensor->is_constant;
    map_put(context, product->views, view, tensor);
    IndexList subscripts = {0};
    PUSH_ALL(context, subscripts, load->indices);
    subscripts.items[last] = index_add(context, index_div(context, start, product->parts),
                                       index_var(context, product->words));
    const Value *words = value_guard(context, conditions, value_load(context, view, subscripts),
                                     integer(context, 0));
    return substitute_value(&(Substitution){.context = context}, words);
}

// The operand as the instruction reads it, for each part of each word.
static const Value *parts_of(const Product *product, const Operand *operand) {
    Context *context = product->context;
    Substitution padded = {.context = context};
    bind(&padded, product->var, index_var(context, product->padded));
    const Index *in_range =
        condition_below(context, index_var(context, product->var), product->var->extent);
    const Value *value = substitute_value(
        &padded, value_guard(context, LIST_OF(IndexList, &in_range, operand->clears_tail),
                             operand->value, zero_of(product)));
    return operand->bias ? value_binary(context, OP_ADD, value, integer(context, operand->bias))
                         : value;
}

static const Value *join_parts(const Product *product, const Value *value) {
    Context *context = product->context;
    const Value *words = NULL;
    int bits = 8 * WORD_BYTES / product->parts;
    for (int part = 0; part < product->parts; part++) {
        const Value *field = part_of_word(product, value, part);
        if (field->range.min < 0 && part < product->parts - 1)
            field = value_binary(context, OP_MOD, field, integer(context, 1 << bits));
        words = part == 0 ? field
                          : value_binary(context, OP_ADD, words,
                                         value_binary(context, OP_MUL, field,
                                                      integer(context, 1 << part * bits)));
    }
    return words;
}

// Its axes lie in the order of the operand's own, but for `last`.
static Copy copy_of(Context *context, const Value *value, const Var *last) {
    VarList vars = value_free_vars(context, value);
    SORT_BY(context, vars, var, *var == last ? 1 : -stride_in(context, value, *var));
    return (Copy){value, find_table_axes(context, value, vars, (VarList){0})};
}

static bool ends_with(Copy copy, const Var *var) {
    const Index *last = NULL;
    EACH (axis, copy.axes)
        last = axis->sum ? axis->sum : last;
    return last && index_as_var(last) == var;
}

// Returns false if the words would cost more than they save.
static bool plan_words(const Product *product, Operand *operand) {
    Context *context = product->context;
    bool is_free = is_constant(product, operand);
    const Value *view = view_words(product, operand->value, product->var);
    if (view && (!operand->bias || (!is_free && reuse_of(product, operand) < MIN_REUSE))) {
        operand->words = operand->bias
                             ? value_binary(context, OP_BITXOR, view, in_each_byte(context, 128))
                             : view;
        return true;
    }
    // Parts that are neighbours already need only be copied.
    const Value *parts = parts_of(product, operand);
    // Floats have no arithmetic that joins them, so their copy must have the parts side by side.
    Copy copy = copy_of(context, value_cast(context, operand->type, parts),
                        rounds(product) ? product->padded : NULL);
    double words = table_size(copy.axes) / product->parts;
    if (rounds(product) && (!ends_with(copy, product->padded) ||
                            is_decompression(context, copy.value, table_size(copy.axes))))
        return false;
    if (!ends_with(copy, product->padded)) {
        copy = copy_of(context, join_parts(product, parts), NULL);
        words = table_size(copy.axes);
    }
    operand->copy = copy;
    double steps = var_points(stage_all_vars(context, product->stage)) / product->parts;
    return words <= 2 * (double)largest_read(context, operand->value) + 4096 &&
           (is_free || words * MIN_REUSE <= steps);
}

// Adds a stage for a part of the product, which no guard of its reader protects.
static void add_part(const Product *product, Stage *stage) {
    stage->tensor->is_constant = reads_only_constants(product->context, stage->value);
    guard_loads(product->context, stage);
    program_add_stage(product->program, stage);
}

static const Value *read_words(const Product *product, const Operand *operand) {
    Copy copy = operand->copy;
    if (operand->words)
        return operand->words;
    Table table = table_new(product->program, product->stage->tensor, copy.value, copy.axes);
    add_part(product, table.stage);
    return ends_with(copy, product->padded) ? view_words(product, table.load, product->padded)
                                            : table.load;
}

static const Value *sum_of_dots(const Product *product, const Value *const *words) {
    Context *context = product->context;
    const Value *zero = zero_of(product);
    const Value *dot = value_make(context, (Value){.op = OP_DOT,
                                                   .constant = dot_types(product->operands[0].type,
                                                                         product->operands[1].type),
                                                   .args = {words[0], words[1], zero}});
    VarList vars = {0};
    EACH (var, product->reduction->vars)
        PUSH(context, vars, *var == product->var ? product->words : *var);
    return value_reduce(context, OP_ADD, vars,
                        value_guard(context, product->conditions, dot, zero));
}

static void rewrite(Product *product) {
    Context *context = product->context;
    const Value *words[2];
    for (int i = 0; i < 2; i++)
        words[i] = read_words(product, &product->operands[i]);
    const Value *sum = sum_of_dots(product, words);
    for (int i = 0; i < 2; i++) {
        if (!product->operands[i].bias)
            continue;
        // These are the words of an operand that is all 0.
        words[i] = in_each_byte(context, product->operands[i].bias);
        const Value *excess = sum_of_dots(product, words);
        VarList vars = value_free_vars(context, excess);
        sort_vars(vars);
        Stage *stage = stage_of_part(product->program, product->stage->tensor, vars, excess);
        add_part(product, stage);
        sum = value_binary(context, OP_SUB, sum, value_load(context, stage->tensor, stage->store));
    }
    product->stage = duplicate(context, product->stage, 1, sizeof(Stage));
    product->stage->value = replace_value(context, product->stage->value, product->reduction, sum);
}

// Whether the stage has a sum that words could hold.
static bool has_sum_to_split(const Product *product, bool may_round) {
    const Stage *stage = product->stage;
    const Value *sum = product->reduction;
    return sum && sum->reducer == OP_ADD &&
           (sum->type == TYPE_I32 ||
            (sum->type == TYPE_F32 && may_round && !stage->tensor->is_constant)) &&
           stage->vars.count <= MAX_RANK && !stage->region &&
           var_points(stage_all_vars(product->context, stage)) > 0;
}

static bool plan_product(Product *product) {
    Context *context = product->context;
    if (!find_operands(product) || !choose_types(product))
        return false;
    Operand *a = &product->operands[0], *b = &product->operands[1];
    product->parts = WORD_BYTES / type_size(a->type);
    if (!choose_var(product) || !move_conditions(product))
        return false;
    int64_t words = ceil_div(product->var->extent, product->parts);
    product->words = var_new(context, product->var->name, words, 0);
    product->padded = var_new(context, product->var->name, words * product->parts, 0);
    // Where one integer is 0 the other may be anything, but a float might be infinite.
    bool is_a_smaller = largest_read(context, a->value) < largest_read(context, b->value);
    a->clears_tail = is_a_smaller || rounds(product);
    b->clears_tail = !is_a_smaller || rounds(product);
    return plan_words(product, a) && plan_words(product, b);
}

const Program *with_dot_products(const Program *original, const PassOptions *options, Map *views) {
    Context *context = original->context;
    Program *program = duplicate(context, original, 1, sizeof *original);
    StageList stages = program_take_stages(program);
    EACH (stage, stages) {
        Product product = {program, context, &options->target,
                           views,   *stage,  .reduction = find_reduction(context, (*stage)->value)};
        if (has_sum_to_split(&product, options->bf16_math) && plan_product(&product))
            rewrite(&product);
        program_add_stage(program, product.stage);
    }
    return program;
}
