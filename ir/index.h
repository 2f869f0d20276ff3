// Integer expressions over loop variables, and over integers that come from data.
//
// An index is a constant plus a sorted sum of coefficient x atom. Indices are interned, so equal
// ones are the same pointer. The functions here only collect like terms; the identities of division
// are in ir/simplify.h. Arithmetic that could leave MAX_INDEX_VALUE fails the attempt.
#ifndef TEXC_IR_INDEX_H
#define TEXC_IR_INDEX_H

#include "base/interval.h"
#include "base/list.h"

// A variable runs over [0, extent). Its identity is its address; names may repeat.
typedef struct {
    const char *name;
    int64_t extent;
    int64_t origin; // where its range began in the source; messages add it back
    int id;
} Var;

typedef LIST(const Var *) VarList;

typedef struct Index Index;
typedef struct Value Value; // in ir/value.h

typedef enum {
    ATOM_VAR = 1,
    ATOM_DIV,
    ATOM_MOD,
    ATOM_PRODUCT,
    ATOM_MIN,
    ATOM_MAX,
    ATOM_DATA, // an integer value, clamped to the atom's range
} AtomKind;

typedef struct {
    AtomKind kind;
    const Var *var;            // ATOM_VAR
    const Index *left, *right; // the dividend, or the two operands
    int64_t divisor;           // positive; division floors
    const Value *value;        // ATOM_DATA
    Interval range;
    // Derived from the fields above:
    VarList value_vars; // the free variables of `value`
    bool has_data;      // here or further in
    int id, size, depth;
} Atom;

typedef struct {
    int64_t coefficient;
    const Atom *atom;
} Term;

typedef LIST(const Term) TermList;

struct Index {
    int64_t constant;
    TermList terms; // by atom id, with no zero coefficient
    // Derived from the fields above:
    Interval range;
    bool has_data;
    int id, size, depth;
};

typedef LIST(const Index *) IndexList;

#define INDEX_OVERFLOW "index arithmetic overflows: a value may pass 2^60"

const Var *var_new(Context *context, const char *name, int64_t extent, int64_t origin);
int var_position(VarList vars, const Var *var); // -1 when absent
double var_points(VarList vars);                // the product of the extents
void sort_vars(VarList vars);                   // into the order in which they were made
Interval var_range(const Var *var);             // an empty one counts as 0

const Index *index_constant(Context *context, int64_t constant);
const Index *index_var(Context *context, const Var *var);
const Index *index_atom(Context *context, const Atom *atom);
const Index *index_add(Context *context, const Index *a, const Index *b);
const Index *index_sub(Context *context, const Index *a, const Index *b);
const Index *index_offset(Context *context, const Index *a, int64_t constant);
const Index *index_scale(Context *context, const Index *a, int64_t factor);
const Index *index_add_scaled(Context *context, const Index *a, const Index *b, int64_t factor);
const Index *index_mul(Context *context, const Index *a, const Index *b);
const Index *index_div(Context *context, const Index *a, int64_t divisor);
const Index *index_mod(Context *context, const Index *a, int64_t divisor);
const Index *index_min(Context *context, const Index *a, const Index *b);
const Index *index_max(Context *context, const Index *a, const Index *b);
// The atom with the fields of `fields`, of which `depth` counts only for a value's.
const Index *index_make_atom(Context *context, Atom fields);

// What an atom becomes. NULL keeps it, but for what the rule makes of the atoms in its operands.
typedef const Index *AtomRule(Context *context, const Atom *atom, void *state);
const Index *replace_atoms(Context *context, const Index *index, AtomRule *rule, void *state);
// An atom like `atom`, which has operands, but of these.
const Index *atom_with_operands(Context *context, const Atom *atom, const Index *left,
                                const Index *right);
// The range of such an atom when its operands have these.
Interval atom_range_given(const Atom *atom, Interval left, Interval right);
// The range of a - sign * b, where sign is 1 or -1. It makes nothing, and cannot fail.
Interval index_difference_range(const Index *a, const Index *b, int sign);

// The row-major position of an element, and the subscripts of the element at a position.
const Index *index_flatten(Context *context, IndexList subscripts, const int64_t *shape);
IndexList index_unflatten(Context *context, const Index *position, const int64_t *shape, int rank);
IndexList index_each_var(Context *context, VarList vars);

// Whether it has operands, and never falls as they rise.
static inline bool is_monotone(const Atom *atom) {
    return atom->kind == ATOM_DIV || atom->kind == ATOM_MIN || atom->kind == ATOM_MAX;
}

bool any_has_data(IndexList indices);
bool index_is_constant(const Index *index);
const Atom *index_as_atom(const Index *index); // NULL unless the index is exactly one atom
const Var *index_as_var(const Index *index);   // NULL unless the index is exactly one variable
bool atom_uses(const Atom *atom, const Var *var);
bool index_uses(const Index *index, const Var *var);
// Whether `var` is inside no other atom; it may be absent.
bool index_is_linear_in(const Index *index, const Var *var);
int64_t index_coefficient(const Index *index, const Var *var);
// Adds the variables that `vars` does not have yet.
void index_collect_vars(Context *context, const Index *index, VarList *vars);

// A condition is an index that must not be negative, and a list of them must all hold.
const Index *condition_at_least(Context *context, const Index *index, int64_t low);
const Index *condition_below(Context *context, const Index *index, int64_t end);
const Index *condition_not(Context *context, const Index *condition);
// Adds a condition, as two if it bounds both operands of a minimum or a maximum.
void conditions_add(Context *context, IndexList *conditions, const Index *condition);
// Adds low <= index < end, without the halves that always hold.
void conditions_add_range(Context *context, IndexList *conditions, const Index *index, int64_t low,
                          int64_t end);

#endif
