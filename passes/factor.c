// sum(j, k) A[i, j] * B[j, k] * C[k, l] is two smaller sums, one after the other.
#include "passes/analysis.h"
#include "passes/rewrites.h"
#include "passes/substitute.h"

// Sets of factors, and of variables, by their positions.
typedef uint32_t Set;

typedef struct {
    Context *context;
    const Value *sum;
    ValueList factors;
    VarList vars; // the sum's come last
    Set uses[MAX_FACTORS], summed;
} Product;

static VarList select_vars(const Product *product, Set chosen) {
    VarList vars = {0};
    for (int i = 0; i < product->vars.count; i++)
        if (chosen >> i & 1)
            PUSH(product->context, vars, product->vars.items[i]);
    return vars;
}

static Set vars_of(const Product *product, Set factors) {
    Set vars = 0;
    for (int i = 0; i < product->factors.count; i++)
        if (factors >> i & 1)
            vars |= product->uses[i];
    return vars;
}

// `first`, if any, times the chosen factors.
static const Value *multiply(const Product *product, const Value *first, Set chosen) {
    for (int i = 0; i < product->factors.count; i++) {
        const Value *factor = product->factors.items[i];
        if (chosen >> i & 1)
            first = first ? value_binary(product->context, OP_MUL, first, factor) : factor;
    }
    return first;
}

static Set private_vars(const Product *product, Set factors) {
    return vars_of(product, factors) & ~vars_of(product, ~factors) & product->summed;
}

// The one or two factors that it saves most to sum first, or none.
static Set best_group(const Product *product) {
    Set best = 0;
    double least = var_points(product->vars) * (product->factors.count > 2 ? 1 : 0.5);
    for (int i = 0; i < product->factors.count; i++)
        for (int j = i; j < product->factors.count; j++) {
            Set group = 1U << i | 1U << j, inner = private_vars(product, group);
            if (!inner || __builtin_popcount(vars_of(product, group) & ~inner) > MAX_RANK)
                continue;
            double points = var_points(select_vars(product, vars_of(product, group))) +
                            var_points(select_vars(product, ~inner));
            if (points < least) {
                least = points;
                best = group;
            }
        }
    return best;
}

// A factor whose variables another has too is multiplied with that one first, so that their product
// can be tabulated. Constants go together; otherwise the smallest product is taken.
static bool absorb_factor(Product *product) {
    int guest = -1, host = -1;
    double least = var_points(product->vars);
    const Value **factors = product->factors.items;
    for (int i = 0; i < product->factors.count; i++)
        for (int j = 0; j < product->factors.count; j++) {
            if (i == j || product->uses[i] & ~product->uses[j])
                continue;
            bool is_constant = reads_only_constants(product->context, factors[i]) &&
                               reads_only_constants(product->context, factors[j]);
            double points = is_constant ? 0 : var_points(select_vars(product, product->uses[j]));
            if (points < least) {
                least = points;
                guest = i;
                host = j;
            }
        }
    if (guest < 0)
        return false;
    factors[host] = value_binary(product->context, OP_MUL, factors[host], factors[guest]);
    int last = --product->factors.count;
    factors[guest] = factors[last];
    product->uses[guest] = product->uses[last];
    return true;
}

static const Value *regrouped(Product *product) {
    int count = product->factors.count;
    while (product->factors.count > 2 && absorb_factor(product))
        ;
    return product->factors.count == count
               ? product->sum
               : value_reduce(product->context, OP_ADD, product->sum->vars,
                              multiply(product, NULL, ~(Set)0));
}

// The sum, rewritten by one step, or NULL if there is none to take.
static const Value *factor_once(Program *program, const Tensor *owner, const Product *product) {
    Context *context = product->context;
    Set dependent = 0, all = (Set)((1ULL << product->factors.count) - 1);
    for (int i = 0; i < product->factors.count; i++)
        dependent |= (Set)((product->uses[i] & product->summed) != 0) << i;
    if (dependent && dependent != all)
        return multiply(
            product,
            value_reduce(context, OP_ADD, product->sum->vars, multiply(product, NULL, dependent)),
            ~dependent);

    Set group = best_group(product), inner = private_vars(product, group);
    if (!group)
        return NULL;
    const Value *part =
        value_reduce(context, OP_ADD, select_vars(product, inner), multiply(product, NULL, group));
    const Value *load = program_store_part(program, owner, part);
    return value_reduce(context, OP_ADD, select_vars(product, product->summed & ~inner),
                        multiply(product, load, ~group));
}

static bool factor_stage(Program *program, Stage *stage) {
    Context *context = program->context;
    Product product = {.context = context, .sum = find_reduction(context, stage->value)};
    if (!product.sum || product.sum->reducer != OP_ADD)
        return false;
    product.factors = product_factors(context, product.sum->args[0]);
    product.vars = stage_all_vars(context, stage);
    if (product.factors.count < 2 || product.vars.count > MAX_VARS)
        return false;
    for (int i = 0; i < product.vars.count; i++) {
        product.summed |= (Set)(i >= stage->vars.count) << i;
        for (int f = 0; f < product.factors.count; f++)
            product.uses[f] |=
                (Set)value_uses(context, product.factors.items[f], product.vars.items[i]) << i;
    }
    const Value *factored = factor_once(program, stage->tensor, &product);
    stage->value = replace_value(context, stage->value, product.sum,
                                 factored ? factored : regrouped(&product));
    return factored != NULL;
}

// Needs stages without a domain.
void factor_products(Program *program) {
    StageList stages = program_take_stages(program);
    EACH (stage, stages) {
        while (factor_stage(program, *stage))
            ;
        program_add_stage(program, *stage);
    }
}
