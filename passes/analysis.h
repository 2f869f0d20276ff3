// Questions that several passes ask about the form of a stage. estimates.h has those about its
// cost.
#ifndef TEXC_PASSES_ANALYSIS_H
#define TEXC_PASSES_ANALYSIS_H

#include "ir/program.h"

// Its one reduction, or NULL. Needs lift_reductions.
const Value *find_reduction(Context *context, const Value *value);
int count_reductions(Context *context, const Value *value);
// The output variables, then those of the reduction.
VarList stage_all_vars(Context *context, const Stage *stage);
int count_nodes(Context *context, const Value *value);
// The elements of the largest tensor that it loads from, or 0.
int64_t largest_read(Context *context, const Value *value);
bool reads_only_constants(Context *context, const Value *value);
bool value_contains(Context *context, const Value *value, const Value *part);
// Whether `part` is inside the data of one of the value's indices.
bool data_contains(Context *context, const Value *value, const Value *part);
bool value_uses(Context *context, const Value *value, const Var *var);
bool value_uses_any(Context *context, const Value *value, VarList vars);
bool index_uses_any(const Index *index, VarList vars);
// Those of `vars` that are among `others`, and those that are not, in their order.
VarList vars_among(Context *context, VarList vars, VarList others);
VarList vars_except(Context *context, VarList vars, VarList others);
// From each tensor that only one stage reads to that stage.
Map find_sole_readers(const Program *program);

enum { MAX_FACTORS = 32 };

typedef struct {
    const Value *value;
    bool divides;
} Factor;

typedef LIST(Factor) FactorList;

// The operands of a tree of multiplications, and perhaps divisions. The first does not divide.
// Past the limit, some are products themselves.
FactorList product_factors(Context *context, const Value *value, bool with_divisors);
// Conditions outside which the value is `identity`. A product with a guarded zero counts as zero.
IndexList live_conditions(Context *context, const Value *value, const Value *identity);
// Those of a reduction's term.
IndexList live_terms(Context *context, const Value *reduction);
// In P[i + 1] - P[i] - k - 1, data marks both ends of a window, and the windows are taken to share
// out the range of k. Gives how many there are, or 0 for any other condition.
double count_data_windows(Context *context, const Index *condition);
// The P[i] of such a pair of conditions on k, P[i] <= k and k < P[i + 1], or NULL for any other.
const Index *data_window_start(Context *context, const Var *var, const Index *lower,
                               const Index *upper);

// Whether it is a guard between two computed values, as in a concatenation.
bool is_choice(const Value *value);
// The load, if the value is one, or a guard with a constant fill directly round one.
const Value *padded_load(const Value *value);
const Index *element_position(Context *context, const Tensor *tensor, IndexList subscripts);
int64_t load_padding(const Value *load, int axis);
// The conditions that keep a load within that padding.
IndexList padded_bounds(Context *context, const Value *load, int axis);
// The conditions that keep a load inside its tensor.
IndexList load_bounds(Context *context, const Value *load);
// A padded_load with those of them that the facts do not imply added to its guard.
const Value *safe_load(Context *context, const Value *operand, IndexList facts);

// Every index of the stage: its conditions, index values and subscripts, or with `flat` the
// positions that the subscripts come to.
IndexList stage_indices(Context *context, const Stage *stage, bool flat);
// The most atoms in any of them, or 1.
int largest_index(Context *context, const Stage *stage);

// Whether a long variable is inside a quotient, a remainder or a product, where no tile can use it.
bool is_nonaffine_in(const Index *index, const Var *var);
// Whether the two appear only as high * extent(low) + low.
bool appear_together(const Index *index, const Var *high, const Var *low);

#endif
