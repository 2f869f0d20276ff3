#include "ir/simplify.h"

#include "ir/limits.h"

// x = divisor * quotient + remainder, though the remainder need not lie in [0, divisor).
typedef struct {
    const Index *quotient, *remainder;
} Division;

// How a coefficient is shared between the two.
typedef enum { EXACT_MULTIPLES, POSITIVE_RESIDUES, NEAREST_RESIDUES } Sharing;

static Division divide(Context *context, IndexList facts, const Index *x, int64_t divisor);

static bool has_only_leaves(const Index *index) {
    return index->size == index->terms.count;
}

static Division share_terms(Context *context, const Index *x, int64_t divisor, Sharing sharing) {
    const Index *quotient = index_constant(context, floor_div(x->constant, divisor));
    EACH (term, x->terms) {
        int64_t bias = sharing == NEAREST_RESIDUES ? divisor / 2 : 0;
        if (sharing != EXACT_MULTIPLES || term->coefficient % divisor == 0)
            quotient = index_add_scaled(context, quotient, index_atom(context, term->atom),
                                        floor_div(term->coefficient + bias, divisor));
    }
    return (Division){quotient, index_add_scaled(context, x, quotient, -divisor)};
}

// Succeeds if the remainder is known to lie between two neighbouring multiples of the divisor.
static bool reduce_remainder(Context *context, IndexList facts, Division *division,
                             int64_t divisor) {
    enum { MAX_CARRIES = 8 };
    int64_t first = floor_div(division->remainder->range.min, divisor);
    int64_t last = floor_div(division->remainder->range.max, divisor);
    if (last - first >= (facts.count > 0 ? MAX_CARRIES : 1))
        return false;
    for (int64_t carry = first; carry <= last; carry++) {
        const Index *remainder = index_offset(context, division->remainder, -carry * divisor);
        if (facts_imply(facts, remainder) &&
            facts_imply(facts, condition_below(context, remainder, divisor))) {
            *division = (Division){index_offset(context, division->quotient, carry), remainder};
            return true;
        }
    }
    return false;
}

// Whether a residue below the divisor, times any atom of x, is far from overflowing.
static bool residues_fit(const Index *x, int64_t divisor) {
    EACH (term, x->terms)
        if (interval_magnitude(term->atom->range) > MAX_INDEX_VALUE / MAX_INDEX_TERMS / divisor)
            return false;
    return true;
}

// Finds the true quotient and remainder as plain sums, where the ranges allow it.
static bool divide_exactly(Context *context, IndexList facts, const Index *x, int64_t divisor,
                           Division *division) {
    Sharing last = residues_fit(x, divisor) ? NEAREST_RESIDUES : EXACT_MULTIPLES;
    for (Sharing sharing = EXACT_MULTIPLES; sharing <= last; sharing++) {
        *division = share_terms(context, x, divisor, sharing);
        if (reduce_remainder(context, facts, division, divisor))
            return true;
    }
    return false;
}

// Any function of an atom that has only two values is a line through them.
static bool divide_two_values(Context *context, const Index *x, int64_t divisor,
                              Division *division) {
    const Atom *atom = x->terms.items[0].atom;
    if (x->terms.count != 1 || atom->range.min != 0 || atom->range.max != 1)
        return false;
    int64_t low = floor_div(x->constant, divisor);
    int64_t high = floor_div(x->constant + x->terms.items[0].coefficient, divisor);
    division->quotient = index_add_scaled(context, index_constant(context, low),
                                          index_atom(context, atom), high - low);
    division->remainder = index_add_scaled(context, x, division->quotient, -divisor);
    return true;
}

// (k*u + v) / (k*c) = u / c when 0 <= v < k, and the remainder is k * (u % c) + v.
static bool cancel_factor(Context *context, IndexList facts, const Index *x, int64_t divisor,
                          Division *division) {
    EACH (term, x->terms) {
        int64_t factor = gcd64(divisor, term->coefficient);
        Division low;
        if (factor > 1 && divide_exactly(context, facts, x, factor, &low)) {
            *division = divide(context, facts, low.quotient, divisor / factor);
            division->remainder =
                index_add_scaled(context, low.remainder, division->remainder, factor);
            return true;
        }
    }
    return false;
}

static const Atom *lone_atom(const Index *x, AtomKind kind) {
    const Term *term = x->terms.items;
    return x->terms.count == 1 && term->coefficient == 1 && term->atom->kind == kind ? term->atom
                                                                                     : NULL;
}

static const Index *irreducible_quotient(Context *context, IndexList facts, const Index *x,
                                         int64_t divisor) {
    // (y/d + a) / c = (y + a*d) / (c*d)
    const Atom *inner = lone_atom(x, ATOM_DIV);
    if (inner && inner->divisor <= MAX_ELEMENTS / divisor)
        return divide(context, facts,
                      index_offset(context, inner->left, x->constant * inner->divisor),
                      divisor * inner->divisor)
            .quotient;
    // (y % (k*c)) / c = (y / c) % k
    inner = lone_atom(x, ATOM_MOD);
    if (inner && x->constant == 0 && inner->divisor % divisor == 0)
        return divide(context, facts, divide(context, facts, inner->left, divisor).quotient,
                      inner->divisor / divisor)
            .remainder;
    return index_div(context, x, divisor);
}

static const Index *irreducible_remainder(Context *context, IndexList facts, const Index *x,
                                          int64_t divisor) {
    // (y % (k*c) + z) % c = (y + z) % c
    EACH (term, x->terms) {
        const Atom *inner = term->atom;
        if (inner->kind == ATOM_MOD && inner->divisor % divisor == 0 &&
            (term->coefficient == 1 || term->coefficient == -1)) {
            const Index *change = index_sub(context, inner->left, index_atom(context, inner));
            return divide(context, facts, index_add_scaled(context, x, change, term->coefficient),
                          divisor)
                .remainder;
        }
    }
    return index_mod(context, x, divisor);
}

// The true quotient and remainder of a simplified index.
static Division divide(Context *context, IndexList facts, const Index *x, int64_t divisor) {
    Division division;
    if (divide_exactly(context, facts, x, divisor, &division))
        return division;

    Division whole = share_terms(context, x, divisor, EXACT_MULTIPLES);
    x = whole.remainder;
    if (!divide_two_values(context, x, divisor, &division) &&
        !cancel_factor(context, facts, x, divisor, &division))
        division = (Division){irreducible_quotient(context, facts, x, divisor),
                              irreducible_remainder(context, facts, x, divisor)};
    division.quotient = index_add(context, whole.quotient, division.quotient);
    return division;
}

// The sum with `term`, a remainder, replaced by `whole` - `high` * its divisor.
static const Index *replace_remainder(Context *context, const Index *sum, const Term *term,
                                      const Index *whole, const Index *high) {
    if (interval_magnitude(whole->range) + term->atom->divisor >
        MAX_INDEX_VALUE / 4 / abs64(term->coefficient))
        return sum;
    const Index *change = index_add_scaled(context, whole, high, -term->atom->divisor);
    change = index_sub(context, change, index_atom(context, term->atom));
    return index_add_scaled(context, sum, change, term->coefficient);
}

// c * (y/c) + y%c = y, and c * ((y/c) % k) + y%c = y % (c*k). Kept only when it shortens the sum.
static const Index *recombine(Context *context, IndexList facts, const Index *sum) {
    EACH (term, sum->terms) {
        if (term->atom->kind != ATOM_MOD || sum->terms.count < 2)
            continue;
        const Index *y = term->atom->left;
        int64_t divisor = term->atom->divisor;
        const Index *high = divide(context, facts, y, divisor).quotient;
        const Index *joined = replace_remainder(context, sum, term, y, high);
        EACH (other, sum->terms) {
            int64_t k = other->atom->divisor;
            if (joined->size >= sum->size && other != term && other->atom->kind == ATOM_MOD &&
                k <= MAX_ELEMENTS / divisor)
                joined = replace_remainder(context, sum, term,
                                           divide(context, facts, y, k * divisor).remainder,
                                           divide(context, facts, high, k).remainder);
        }
        if (joined->size < sum->size)
            return recombine(context, facts, joined);
    }
    return sum;
}

// max(x + a, x + b) = x + max(a, b), which can bound a loop over x.
static const Index *simplify_extreme(Context *context, IndexList facts, const Atom *atom,
                                     const Index *left, const Index *right) {
    if (facts_imply(facts, index_sub(context, left, right)))
        return atom->kind == ATOM_MAX ? left : right;
    if (facts_imply(facts, index_sub(context, right, left)))
        return atom->kind == ATOM_MAX ? right : left;
    const Index *common = index_constant(context, 0);
    EACH (term, left->terms)
        EACH (other, right->terms)
            if (term->atom == other->atom && term->coefficient == other->coefficient)
                common = index_add_scaled(context, common, index_atom(context, term->atom),
                                          term->coefficient);
    return index_add(context, common,
                     atom_with_operands(context, atom, index_sub(context, left, common),
                                        index_sub(context, right, common)));
}

static const Index *simplify_atom(Context *context, const Atom *atom, void *state) {
    if (!atom->left)
        return NULL;
    IndexList facts = *(const IndexList *)state;
    const Index *left = simplify_index_given(context, facts, atom->left);
    if (atom->right) {
        const Index *right = simplify_index_given(context, facts, atom->right);
        return atom->kind == ATOM_PRODUCT ? index_mul(context, left, right)
                                          : simplify_extreme(context, facts, atom, left, right);
    }
    Division division = divide(context, facts, left, atom->divisor);
    return atom->kind == ATOM_DIV ? division.quotient : division.remainder;
}

const Index *simplify_index_given(Context *context, IndexList facts, const Index *index) {
    enum { MAX_ROUNDS = 8 };
    for (int round = 0; round < MAX_ROUNDS && !has_only_leaves(index); round++) {
        const Index *simpler =
            recombine(context, facts, replace_atoms(context, index, simplify_atom, &facts));
        if (simpler == index)
            break;
        index = simpler;
    }
    return index;
}

const Index *simplify_index(Context *context, const Index *index) {
    return simplify_index_given(context, (IndexList){0}, index);
}

const Index *simplify_condition(Context *context, const Index *condition) {
    condition = simplify_index(context, condition);
    if (condition->range.min >= 0 || condition->range.max < 0)
        return index_constant(context, condition->range.min >= 0 ? 0 : -1);

    // x >= 0 exactly when x / k >= 0, which drops common factors and low digits.
    EACH (term, condition->terms) {
        int64_t factor = abs64(term->coefficient);
        Division division = share_terms(context, condition, factor, EXACT_MULTIPLES);
        if (factor > 1 && reduce_remainder(context, (IndexList){0}, &division, factor))
            return simplify_condition(context, division.quotient);
    }

    // y/c + a >= 0 exactly when y + a*c >= 0.
    const Index *negated = condition_not(context, condition);
    const Index *rising = lone_atom(negated, ATOM_DIV) ? negated : condition;
    const Atom *quotient = lone_atom(rising, ATOM_DIV);
    if (!quotient)
        return condition;
    const Index *undivided =
        index_offset(context, quotient->left, rising->constant * quotient->divisor);
    return simplify_condition(context,
                              rising == negated ? condition_not(context, undivided) : undivided);
}

// Whether b + slack is never below a. A maximum stands for `or`, so its operands are tried too.
static bool is_at_most(const Index *a, const Index *b, int64_t slack) {
    if (index_difference_range(b, a, 1).min + slack >= 0)
        return true;
    const Atom *cases = lone_atom(a, ATOM_MAX), *ways = lone_atom(b, ATOM_MAX);
    if (cases)
        return is_at_most(cases->left, b, slack - a->constant) &&
               is_at_most(cases->right, b, slack - a->constant);
    return ways && (is_at_most(a, ways->left, slack + b->constant) ||
                    is_at_most(a, ways->right, slack + b->constant));
}

bool facts_imply(IndexList facts, const Index *condition) {
    EACH (fact, facts)
        if (is_at_most(*fact, condition, 0))
            return true;
    return condition->range.min >= 0;
}

bool facts_refute(IndexList facts, const Index *condition) {
    EACH (fact, facts)
        if (index_difference_range(condition, *fact, -1).max < 0)
            return true;
    return condition->range.max < 0;
}

IndexList not_implied(Context *context, IndexList facts, IndexList conditions) {
    IndexList open = {0};
    EACH (condition, conditions)
        if (!facts_imply(facts, *condition))
            PUSH(context, open, *condition);
    return open;
}
