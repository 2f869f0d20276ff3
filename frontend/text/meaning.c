#include "frontend/text/meaning.h"

#include <inttypes.h>

#include "frontend/operand.h"

// A part named by `where` sees the variables round each of its uses, so it has a meaning per scope.
typedef struct Scope {
    struct Scope *outer;
    VarList vars;
    Map meanings; // from a part to its Operand, which is empty while it is worked out
} Scope;

typedef struct {
    Context *context;
    Namespace *names;
    const StageSyntax *stage;
    Scope *scope;
    int depth, vars;
} Translator;

static Operand translate(Translator *translator, const Syntax *syntax);

Symbol *find_symbol(const Namespace *names, const char *name, Place place) {
    Symbol *symbol = map_get(&names->symbols, name);
    if (!symbol)
        FAIL_AT(names->program->context, place, "no tensor called %s is defined above this", name);
    return symbol;
}

static Part *find_part(const Translator *translator, const char *name) {
    return map_get(&translator->stage->parts_by_name, name);
}

// Parts nest, so the parser's limit on one formula does not bound the walks here.
static void go_deeper(Translator *translator, const Syntax *syntax) {
    if (++translator->depth > 2 * MAX_DEPTH)
        fail_for_depth(translator->context, syntax->place);
}

static void take_range_from(Translator *translator, Range *range, const Syntax *load, int axis) {
    const Symbol *symbol = find_symbol(translator->names, load->name, load->place);
    if (load->children.count != symbol->tensor->rank) {
        range->is_given = true; // any range will do, as this load is about to be refused
        return;
    }
    int64_t begin = symbol->is_stage ? symbol->axes.items[axis]->origin : 0;
    int64_t end = begin + symbol->tensor->shape[axis];
    if (range->is_given && (begin != range->begin || end != range->end))
        FAIL_AT(translator->context, load->children.items[axis]->place,
                "%s runs over %" PRId64 "..%" PRId64 " here, but over %" PRId64 "..%" PRId64
                " in an earlier subscript; if that is meant, give its range",
                range->name, begin, end, range->begin, range->end);
    *range = (Range){range->name, range->place, true, begin, end};
}

// Looks for subscripts that are the variable and nothing else.
static void infer_range(Translator *translator, Range *range, const Syntax *syntax, Map *seen) {
    EACH (inner, syntax->ranges)
        if (inner->name == range->name)
            return;
    go_deeper(translator, syntax);
    const Part *part = syntax->kind == SYNTAX_NAME ? find_part(translator, syntax->name) : NULL;
    if (part && !map_get(seen, part)) {
        map_put(translator->context, seen, part, part);
        infer_range(translator, range, part->formula, seen);
    }
    for (int i = 0; i < syntax->children.count; i++) {
        const Syntax *child = syntax->children.items[i];
        if (syntax->kind == SYNTAX_LOAD && child->kind == SYNTAX_NAME && child->name == range->name)
            take_range_from(translator, range, syntax, i);
        else
            infer_range(translator, range, child, seen);
    }
    translator->depth--;
}

static const Var *find_in(VarList vars, const char *name) {
    EACH (var, vars)
        if ((*var)->name == name)
            return *var;
    return NULL;
}

// Only a reduction's variable may be hidden by another.
static bool is_taken(const Translator *translator, const char *name) {
    const Scope *outermost = translator->scope;
    while (outermost->outer)
        outermost = outermost->outer;
    return find_in(translator->scope->vars, name) || find_in(outermost->vars, name) ||
           find_part(translator, name);
}

static void declare_var(Translator *translator, Range range, const Syntax *body) {
    Context *context = translator->context;
    if (is_taken(translator, range.name))
        FAIL_AT(context, range.place, "the name %s is already used in this stage", range.name);
    if (++translator->vars > MAX_VARS)
        fail(context, FAULT_LIMIT, place_text(context, range.place),
             "%s has more than %d variables", translator->stage->name, MAX_VARS);
    if (!range.is_given)
        infer_range(translator, &range, body, &(Map){0});
    if (!range.is_given)
        FAIL_AT(context, range.place,
                "no subscript is plain %s, so its range must be given, as in %s:8", range.name,
                range.name);
    translator->names->place = range.place;
    PUSH(context, translator->scope->vars,
         var_of_range(context, range.name, range.begin, range.end));
}

static const Value *translate_value(Translator *translator, const Syntax *syntax) {
    Operand operand = translate(translator, syntax);
    translator->names->place = syntax->place;
    return operand_value(translator->names->program, operand);
}

static const Index *translate_index(Translator *translator, const Syntax *syntax,
                                    const char *role) {
    const Index *index = translate(translator, syntax).index;
    if (!index)
        FAIL_AT(translator->context, syntax->place,
                "%s may hold only variables, integers and + - * / %%", role);
    return index;
}

static const Value *translate_scope(Translator *translator, RangeList ranges, const Syntax *body,
                                    VarList *vars) {
    Scope scope = {.outer = translator->scope};
    translator->scope = &scope;
    EACH (range, ranges)
        declare_var(translator, *range, body);
    const Value *value = translate_value(translator, body);
    translator->scope = scope.outer;
    *vars = scope.vars;
    return value;
}

static Operand translate_load(Translator *translator, const Syntax *load) {
    Symbol *symbol = find_symbol(translator->names, load->name, load->place);
    IndexList subscripts = {0};
    EACH (child, load->children)
        PUSH(translator->context, subscripts, translate_index(translator, *child, "a subscript"));
    symbol->is_read = true;
    translator->names->place = load->place;
    return operand_load(translator->context, symbol->tensor, symbol->axes, subscripts,
                        load->padding.items ? load->padding.items : symbol->padding);
}

static Operand translate_part(Translator *translator, const Syntax *use, Part *part) {
    Operand *meaning = map_get(&translator->scope->meanings, part);
    if (meaning && !meaning->index && !meaning->value)
        FAIL_AT(translator->context, use->place, "%s is defined in terms of itself", use->name);
    if (!meaning) {
        meaning = NEW(translator->context, Operand);
        map_put(translator->context, &translator->scope->meanings, part, meaning);
        *meaning = translate(translator, part->formula);
        part->is_used = true;
    }
    return *meaning;
}

static Operand translate_name(Translator *translator, const Syntax *syntax) {
    for (const Scope *scope = translator->scope; scope; scope = scope->outer) {
        const Var *var = find_in(scope->vars, syntax->name);
        if (var)
            return operand_of_var(translator->context, var);
    }
    Part *part = find_part(translator, syntax->name);
    if (part)
        return translate_part(translator, syntax, part);
    if (!map_get(&translator->names->symbols, syntax->name))
        FAIL_AT(translator->context, syntax->place,
                "%s is not a variable of %s, nor of a reduction round it, such as sum(%s)",
                syntax->name, translator->stage->name, syntax->name);
    return translate_load(translator, syntax);
}

static Operand negate(const Program *program, Operand operand) {
    if (operand.index)
        return (Operand){.index = index_scale(program->context, operand.index, -1)};
    if (operand.value->op == OP_CONSTANT)
        return operand_of_number(program, -operand.value->number);
    return operand_call(program, OP_NEG, &operand);
}

static Operand translate_operation(Translator *translator, const Syntax *syntax) {
    const Program *program = translator->names->program;
    Operand operands[3] = {0};
    for (int i = 0; i < syntax->children.count; i++)
        operands[i] = translate(translator, syntax->children.items[i]);
    translator->names->place = syntax->place;
    if (syntax->kind == SYNTAX_CALL)
        return operand_call(program, syntax->op, operands);
    if (syntax->op == OP_NEG)
        return negate(program, operands[0]);
    Operand result = operand_arithmetic(program, syntax->op, operands[0], operands[1]);
    if (syntax->op == OP_DIV && result.index && index_is_constant(operands[0].index) &&
        operands[0].index->constant % operands[1].index->constant != 0)
        warn(translator->context, place_text(translator->context, syntax->place),
             "this divides integers, and gives %" PRId64 "; a fraction needs a point, as in 1.0/2",
             result.index->constant);
    return result;
}

static Operand translate_comparison(Translator *translator, const Syntax *syntax) {
    Context *context = translator->context;
    const Index *low = translate_index(translator, syntax->children.items[0], "a condition");
    const Index *high = translate_index(translator, syntax->children.items[1], "a condition");
    return (Operand){
        .index = condition_at_least(context, index_sub(context, high, low), syntax->integer)};
}

static Operand translate_guard(Translator *translator, const Syntax *guard) {
    const Value *value = translate_value(translator, guard->children.items[0]);
    IndexList conditions = {0};
    for (int i = 2; i < guard->children.count; i++)
        PUSH(translator->context, conditions,
             translate(translator, guard->children.items[i]).index);
    const Value *fill = translate_value(translator, guard->children.items[1]);
    return (Operand){.value = value_guard(translator->context, conditions, value, fill)};
}

static Operand translate_reduction(Translator *translator, const Syntax *syntax) {
    VarList vars;
    const Value *body =
        translate_scope(translator, syntax->ranges, syntax->children.items[0], &vars);
    return (Operand){.value = value_reduce(translator->context, syntax->op, vars, body)};
}

static Operand translate(Translator *translator, const Syntax *syntax) {
    go_deeper(translator, syntax);
    translator->names->place = syntax->place;
    if (++translator->names->translations > MAX_TRANSLATIONS)
        fail(translator->context, FAULT_LIMIT, NULL,
             "the formulas have more than %d parts, counted once for each reduction that uses them",
             MAX_TRANSLATIONS);
    Operand operand = {0};
    switch (syntax->kind) {
    case SYNTAX_INTEGER:
        operand.index = index_constant(translator->context, syntax->integer);
        break;
    case SYNTAX_NUMBER:
        operand = operand_of_number(translator->names->program, syntax->number);
        break;
    case SYNTAX_NAME: operand = translate_name(translator, syntax); break;
    case SYNTAX_LOAD: operand = translate_load(translator, syntax); break;
    case SYNTAX_OPERATOR:
    case SYNTAX_CALL: operand = translate_operation(translator, syntax); break;
    case SYNTAX_REDUCE: operand = translate_reduction(translator, syntax); break;
    case SYNTAX_GUARD: operand = translate_guard(translator, syntax); break;
    case SYNTAX_AT_MOST: operand = translate_comparison(translator, syntax); break;
    }
    translator->depth--;
    return operand;
}

const Value *stage_meaning(Namespace *names, const StageSyntax *syntax, VarList *vars) {
    Translator translator = {.context = names->program->context, .names = names, .stage = syntax};
    const Value *value = translate_scope(&translator, syntax->ranges, syntax->body, vars);
    // Nothing has checked the formula of an unused part, and its name is probably misspelt.
    EACH (part, syntax->parts)
        if (!(*part)->is_used)
            FAIL_AT(translator.context, (*part)->place, "%s does not use its part %s", syntax->name,
                    (*part)->name);
    return value;
}
