#include "ir/index.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "ir/limits.h"

// a + b * c
static int64_t checked(Context *context, int64_t a, int64_t b, int64_t c) {
    int64_t result;
    if (__builtin_mul_overflow(b, c, &result) || __builtin_add_overflow(a, result, &result) ||
        result > MAX_INDEX_VALUE || result < -MAX_INDEX_VALUE)
        fail(context, FAULT_LIMIT, NULL, INDEX_OVERFLOW);
    return result;
}

const Var *var_new(Context *context, const char *name, int64_t extent, int64_t origin) {
    if (extent < 0 || extent > MAX_ELEMENTS)
        fail(context, extent < 0 ? FAULT_INPUT : FAULT_LIMIT, NULL,
             "the extent of %s is %" PRId64 ", outside 0 to 2^44", name, extent);
    Var *var = NEW(context, Var);
    *var = (Var){intern_string(context, name), extent, origin, next_id(context)};
    // Making the atom now sorts terms in the order in which their variables were declared.
    index_var(context, var);
    return var;
}

int var_position(VarList vars, const Var *var) {
    return POSITION(vars, var);
}

double var_points(VarList vars) {
    double points = 1;
    EACH (var, vars)
        points *= (double)(*var)->extent;
    return points;
}

static int compare_ids(const void *a, const void *b) {
    return (*(const Var *const *)a)->id - (*(const Var *const *)b)->id;
}

void sort_vars(VarList vars) {
    if (vars.count > 1)
        qsort((void *)vars.items, (size_t)vars.count, sizeof(Var *), compare_ids);
}

Interval var_range(const Var *var) {
    return (Interval){0, max64(var->extent - 1, 0)};
}

Interval atom_range_given(const Atom *atom, Interval left, Interval right) {
    switch (atom->kind) {
    case ATOM_DIV: return interval_div(left, atom->divisor);
    case ATOM_MOD: return interval_mod(left, atom->divisor);
    case ATOM_MIN: return interval_min(left, right);
    case ATOM_MAX: return interval_max(left, right);
    default: return interval_mul(left, right);
    }
}

static Interval atom_range(Context *context, const Atom *atom) {
    if (!atom->left)
        return atom->var ? var_range(atom->var) : atom->range;
    Interval left = atom->left->range, right = atom->right ? atom->right->range : left;
    if (atom->kind == ATOM_PRODUCT)
        checked(context, 0, interval_magnitude(left), interval_magnitude(right));
    return atom_range_given(atom, left, right);
}

static const Index *make_index(Context *context, int64_t constant, const Term *terms, int count) {
    // The key comes first, and the index that points into it is stored behind.
    int64_t key[2 + 2 * MAX_INDEX_TERMS + sizeof(Index) / sizeof(int64_t)];
    size_t key_size = 2 * sizeof(int64_t) + (size_t)count * sizeof(Term);

    Index index = {.constant = checked(context, constant, 0, 0), .range = {constant, constant}};
    for (const Term *term = terms; term < terms + count; term++) {
        Interval range = term->atom->range;
        int64_t factor = term->coefficient;
        index.range.min =
            checked(context, index.range.min, factor, factor > 0 ? range.min : range.max);
        index.range.max =
            checked(context, index.range.max, factor, factor > 0 ? range.max : range.min);
        index.has_data |= term->atom->has_data;
        index.size += term->atom->size;
        index.depth = (int)max64(index.depth, term->atom->depth);
    }
    if (index.size > MAX_INDEX_SIZE)
        fail(context, FAULT_LIMIT, NULL, "an index has more than %d parts", MAX_INDEX_SIZE);
    if (index.depth > MAX_DEPTH)
        fail(context, FAULT_LIMIT, NULL, "an index is more than %d levels deep", MAX_DEPTH);

    key[0] = -1; // no atom, value or string begins like this
    key[1] = constant;
    memcpy(&key[2], terms, (size_t)count * sizeof(Term));
    memcpy((char *)key + key_size, &index, sizeof index);
    bool is_new;
    char *stored = intern(context, key, key_size, key_size + sizeof index, &is_new);
    Index *result = (Index *)(stored + key_size);
    if (is_new) {
        result->terms = LIST_OF(TermList, (const Term *)(stored + 2 * sizeof(int64_t)), count);
        result->id = next_id(context);
    }
    return result;
}

const Index *index_make_atom(Context *context, Atom fields) {
    const Index *left = fields.left, *right = fields.right;
    Atom atom;
    memset(&atom, 0, sizeof atom); // padding is part of the key
    atom.kind = fields.kind;
    atom.var = fields.var;
    atom.left = left;
    atom.right = right;
    atom.divisor = fields.divisor;
    atom.value = fields.value;
    atom.range = atom_range(context, &fields);
    atom.value_vars = fields.value_vars;
    atom.has_data = atom.value || (left && left->has_data) || (right && right->has_data);
    atom.size = 1 + (left ? left->size : 0) + (right ? right->size : 0);
    atom.depth = 1 + (int)max64(left ? left->depth : fields.depth, right ? right->depth : 0);

    bool is_new;
    Atom *stored = intern(context, &atom, offsetof(Atom, value_vars), sizeof atom, &is_new);
    if (is_new)
        stored->id = next_id(context);
    return index_atom(context, stored);
}

static const Index *make_commutative(Context *context, AtomKind kind, const Index *a,
                                     const Index *b) {
    return index_make_atom(
        context,
        (Atom){.kind = kind, .left = a->id < b->id ? a : b, .right = a->id < b->id ? b : a});
}

const Index *index_constant(Context *context, int64_t constant) {
    return make_index(context, constant, &(Term){0}, 0);
}

const Index *index_var(Context *context, const Var *var) {
    return index_make_atom(context, (Atom){.kind = ATOM_VAR, .var = var});
}

const Index *index_atom(Context *context, const Atom *atom) {
    return make_index(context, 0, &(Term){1, atom}, 1);
}

// Puts the terms of a + b * factor in `terms`, and returns their count.
static int merge_terms(Context *context, TermList a, TermList b, int64_t factor, Term *terms) {
    const Term *left = a.items, *left_end = left + a.count;
    const Term *right = b.items, *right_end = right + b.count;
    int count = 0;
    while (left < left_end || right < right_end) {
        bool take_left =
            right == right_end || (left < left_end && left->atom->id <= right->atom->id);
        Term term = take_left ? *left++ : (Term){0, right->atom};
        if (right < right_end && right->atom == term.atom)
            term.coefficient = checked(context, term.coefficient, factor, right++->coefficient);
        if (term.coefficient != 0)
            terms[count++] = term;
    }
    if (count > MAX_INDEX_TERMS)
        fail(context, FAULT_LIMIT, NULL, "an index has more than %d terms", MAX_INDEX_TERMS);
    return count;
}

const Index *index_add_scaled(Context *context, const Index *a, const Index *b, int64_t factor) {
    Term terms[2 * MAX_INDEX_TERMS];
    int count = merge_terms(context, a->terms, b->terms, factor, terms);
    return make_index(context, checked(context, a->constant, factor, b->constant), terms, count);
}

// The index with `atoms[i]`, unless that is NULL, in place of the atom of term i. Its frame is
// large, so it is kept out of the recursion below.
static __attribute__((noinline)) const Index *with_atoms(Context *context, const Index *index,
                                                         const Index *const *atoms) {
    Term terms[2][2 * MAX_INDEX_TERMS];
    int count = 0;
    int64_t constant = index->constant;
    for (int i = 0; i < index->terms.count; i++) {
        Term term = index->terms.items[i];
        const Index *part = atoms[i] ? atoms[i] : index_atom(context, term.atom);
        count = merge_terms(context, LIST_OF(TermList, terms[i % 2], count), part->terms,
                            term.coefficient, terms[(i + 1) % 2]);
        constant = checked(context, constant, term.coefficient, part->constant);
    }
    return make_index(context, constant, terms[index->terms.count % 2], count);
}

// NULL if it stays as it is.
static const Index *replace_atom(Context *context, const Atom *atom, AtomRule *rule, void *state) {
    const Index *result = rule(context, atom, state);
    if (result || !atom->left)
        return result;
    const Index *left = replace_atoms(context, atom->left, rule, state);
    const Index *right = atom->right ? replace_atoms(context, atom->right, rule, state) : NULL;
    return left == atom->left && right == atom->right
               ? NULL
               : atom_with_operands(context, atom, left, right);
}

const Index *replace_atoms(Context *context, const Index *index, AtomRule *rule, void *state) {
    const Index *few[32], **atoms = few;
    if (index->terms.count > COUNT_OF(few))
        atoms = NEW_ARRAY(context, const Index *, index->terms.count);
    bool has_changed = false;
    for (int i = 0; i < index->terms.count; i++) {
        atoms[i] = replace_atom(context, index->terms.items[i].atom, rule, state);
        has_changed |= atoms[i] != NULL;
    }
    return has_changed ? with_atoms(context, index, atoms) : index;
}

const Index *atom_with_operands(Context *context, const Atom *atom, const Index *left,
                                const Index *right) {
    switch (atom->kind) {
    case ATOM_DIV: return index_div(context, left, atom->divisor);
    case ATOM_MOD: return index_mod(context, left, atom->divisor);
    case ATOM_MIN: return index_min(context, left, right);
    case ATOM_MAX: return index_max(context, left, right);
    default: return index_mul(context, left, right);
    }
}

Interval index_difference_range(const Index *a, const Index *b, int sign) {
    Interval range = interval_add(a->range, interval_scale(b->range, -sign));
    // That gave a shared atom its least value in one and its greatest in the other.
    EACH (left, a->terms)
        EACH (right, b->terms) {
            int64_t first = left->coefficient, second = sign * right->coefficient;
            if (left->atom != right->atom || (first > 0) != (second > 0))
                continue;
            int64_t cancelled =
                min64(abs64(first), abs64(second)) * (interval_length(left->atom->range) - 1);
            range = (Interval){range.min + cancelled, range.max - cancelled};
        }
    return range;
}

const Index *index_add(Context *context, const Index *a, const Index *b) {
    return index_add_scaled(context, a, b, 1);
}

const Index *index_sub(Context *context, const Index *a, const Index *b) {
    return index_add_scaled(context, a, b, -1);
}

const Index *index_offset(Context *context, const Index *a, int64_t constant) {
    return make_index(context, checked(context, a->constant, constant, 1), a->terms.items,
                      a->terms.count);
}

const Index *index_scale(Context *context, const Index *a, int64_t factor) {
    return index_add_scaled(context, index_constant(context, 0), a, factor);
}

const Index *index_mul(Context *context, const Index *a, const Index *b) {
    if (index_is_constant(a))
        return index_scale(context, b, a->constant);
    if (index_is_constant(b))
        return index_scale(context, a, b->constant);
    return make_commutative(context, ATOM_PRODUCT, a, b);
}

static const Index *extreme(Context *context, AtomKind kind, const Index *a, const Index *b) {
    Interval lead = index_difference_range(a, b, 1);
    if (lead.min >= 0 || lead.max <= 0)
        return (lead.min >= 0) == (kind == ATOM_MAX) ? a : b;
    return make_commutative(context, kind, a, b);
}

const Index *index_min(Context *context, const Index *a, const Index *b) {
    return extreme(context, ATOM_MIN, a, b);
}

const Index *index_max(Context *context, const Index *a, const Index *b) {
    return extreme(context, ATOM_MAX, a, b);
}

static const Index *divide(Context *context, AtomKind kind, const Index *a, int64_t divisor) {
    if (divisor <= 0)
        fail(context, FAULT_INPUT, NULL, "the divisor of an index must be positive, not %" PRId64,
             divisor);
    if (index_is_constant(a))
        return index_constant(context,
                              (kind == ATOM_DIV ? floor_div : floor_mod)(a->constant, divisor));
    return index_make_atom(
        context, (Atom){.kind = kind, .left = a, .divisor = checked(context, divisor, 0, 0)});
}

const Index *index_div(Context *context, const Index *a, int64_t divisor) {
    return divide(context, ATOM_DIV, a, divisor);
}

const Index *index_mod(Context *context, const Index *a, int64_t divisor) {
    return divide(context, ATOM_MOD, a, divisor);
}

const Index *index_flatten(Context *context, IndexList subscripts, const int64_t *shape) {
    const Index *position = index_constant(context, 0);
    for (int axis = 0; axis < subscripts.count; axis++)
        position = index_add_scaled(context, subscripts.items[axis], position, shape[axis]);
    return position;
}

IndexList index_unflatten(Context *context, const Index *position, const int64_t *shape, int rank) {
    IndexList subscripts = LIST_OF(IndexList, NEW_ARRAY(context, const Index *, rank), rank);
    int64_t stride = 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        int64_t extent = max64(shape[axis], 1);
        const Index *rest = stride > 1 ? index_div(context, position, stride) : position;
        subscripts.items[axis] = axis > 0 ? index_mod(context, rest, extent) : rest;
        stride = checked(context, 0, stride, extent);
    }
    return subscripts;
}

IndexList index_each_var(Context *context, VarList vars) {
    IndexList indices = {0};
    EACH (var, vars)
        PUSH(context, indices, index_var(context, *var));
    return indices;
}

bool any_has_data(IndexList indices) {
    EACH (index, indices)
        if ((*index)->has_data)
            return true;
    return false;
}

bool index_is_constant(const Index *index) {
    return index->terms.count == 0;
}

const Atom *index_as_atom(const Index *index) {
    bool is_one_atom =
        index->constant == 0 && index->terms.count == 1 && index->terms.items[0].coefficient == 1;
    return is_one_atom ? index->terms.items[0].atom : NULL;
}

const Var *index_as_var(const Index *index) {
    return index_as_atom(index) ? index_as_atom(index)->var : NULL;
}

bool atom_uses(const Atom *atom, const Var *var) {
    return atom->var == var || (atom->left && index_uses(atom->left, var)) ||
           (atom->right && index_uses(atom->right, var)) || CONTAINS(atom->value_vars, var);
}

bool index_is_linear_in(const Index *index, const Var *var) {
    EACH (term, index->terms)
        if (!term->atom->var && atom_uses(term->atom, var))
            return false;
    return true;
}

int64_t index_coefficient(const Index *index, const Var *var) {
    EACH (term, index->terms)
        if (term->atom->kind == ATOM_VAR && term->atom->var == var)
            return term->coefficient;
    return 0;
}

bool index_uses(const Index *index, const Var *var) {
    return index_coefficient(index, var) != 0 || !index_is_linear_in(index, var);
}

void index_collect_vars(Context *context, const Index *index, VarList *vars) {
    EACH (term, index->terms) {
        const Atom *atom = term->atom;
        if (atom->var)
            PUSH_UNIQUE(context, *vars, atom->var);
        EACH (var, atom->value_vars)
            PUSH_UNIQUE(context, *vars, *var);
        if (atom->left)
            index_collect_vars(context, atom->left, vars);
        if (atom->right)
            index_collect_vars(context, atom->right, vars);
    }
}

const Index *condition_at_least(Context *context, const Index *index, int64_t low) {
    return index_sub(context, index, index_constant(context, low));
}

const Index *condition_below(Context *context, const Index *index, int64_t end) {
    return condition_not(context, condition_at_least(context, index, end));
}

const Index *condition_not(Context *context, const Index *condition) {
    return index_sub(context, index_constant(context, -1), condition);
}

void conditions_add(Context *context, IndexList *conditions, const Index *condition) {
    EACH (term, condition->terms) {
        const Atom *atom = term->atom;
        if (atom->kind != (term->coefficient > 0 ? ATOM_MIN : ATOM_MAX) ||
            conditions->count + condition->size > MAX_CONDITIONS / 8)
            continue;
        const Index *rest =
            index_add_scaled(context, condition, index_atom(context, atom), -term->coefficient);
        conditions_add(context, conditions,
                       index_add_scaled(context, rest, atom->left, term->coefficient));
        conditions_add(context, conditions,
                       index_add_scaled(context, rest, atom->right, term->coefficient));
        return;
    }
    PUSH(context, *conditions, condition);
}

void conditions_add_range(Context *context, IndexList *conditions, const Index *index, int64_t low,
                          int64_t end) {
    if (index->range.min < low)
        PUSH(context, *conditions, condition_at_least(context, index, low));
    if (index->range.max >= end)
        PUSH(context, *conditions, condition_below(context, index, end));
}
