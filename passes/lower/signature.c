// Networks repeat their layers, and each distinct function is compiled once.
#include <string.h>

#include "passes/lower/lower.h"

struct Signer {
    Context *context;
    Function *function;
    LIST(int64_t) words;
    Map numbers; // of each variable, atom, tensor and value that has been written, from 1
};

static void write_word(Signer *signer, int64_t word) {
    PUSH(signer->context, signer->words, word);
}

// Writes a reference to a thing, and says whether it has yet to be described.
static bool is_new(Signer *signer, const void *thing) {
    intptr_t number = thing ? (intptr_t)map_get(&signer->numbers, thing) : -1;
    write_word(signer, number);
    if (number == 0) // NOLINTNEXTLINE(performance-no-int-to-ptr): the map holds numbers
        map_put(signer->context, &signer->numbers, thing, (void *)(signer->numbers.count + 1));
    return number == 0;
}

static void write_var(Signer *signer, const Var *var) {
    if (is_new(signer, var))
        write_word(signer, var->extent);
}

static void write_tensor(Signer *signer, Tensor *tensor) {
    if (!is_new(signer, tensor))
        return;
    write_word(signer, tensor->has_slack ? -tensor->size : tensor->size);
    PUSH(signer->context, signer->function->buffers, tensor);
}

static void write_index(Signer *signer, const Index *index) {
    write_word(signer, index ? index->terms.count : -1);
    if (!index)
        return;
    write_word(signer, index->constant);
    EACH (term, index->terms) {
        write_word(signer, term->coefficient);
        if (!is_new(signer, term->atom))
            continue;
        write_word(signer, term->atom->kind);
        write_word(signer, term->atom->divisor);
        write_var(signer, term->atom->var);
        write_index(signer, term->atom->left);
        write_index(signer, term->atom->right);
    }
}

static void write_indices(Signer *signer, IndexList indices) {
    write_word(signer, indices.count);
    EACH (index, indices)
        write_index(signer, *index);
}

static void write_value(Signer *signer, const Value *value) {
    if (!is_new(signer, value))
        return;
    int64_t bits;
    memcpy(&bits, &value->number, sizeof bits);
    write_word(signer, bits);
    write_word(signer, value->op * 256 + value->reducer);
    write_tensor(signer, value->tensor);
    write_indices(signer, value->indices);
    for (int i = 0; i < op_info(value->op)->arity; i++)
        write_value(signer, value->args[i]);
}

static void write_block(Signer *signer, Block block) {
    write_word(signer, block.count);
    EACH (each, block) {
        const Statement *statement = *each;
        write_word(signer, statement->target * 8 + (int)statement->kind);
        write_var(signer, statement->var);
        write_var(signer, statement->lane);
        write_indices(signer, statement->lower);
        write_indices(signer, statement->upper);
        write_indices(signer, statement->conditions);
        write_value(signer, statement->value);
        write_tensor(signer, statement->tensor);
        write_index(signer, statement->position);
        write_block(signer, statement->body);
        write_block(signer, statement->otherwise);
    }
}

const void *finish_function(Planner *planner, Function *function) {
    Signer *signer = planner->signer =
        planner->signer ? planner->signer : NEW(planner->context, Signer);
    signer->context = planner->context;
    signer->function = function;
    signer->words.count = 0;
    map_clear(&signer->numbers);

    write_var(signer, function->task);
    EACH (scratch, function->scratch) {
        is_new(signer, scratch->tensor);
        write_word(signer, scratch->tensor->size);
    }
    write_block(signer, function->body);
    size_t size = (size_t)signer->words.count * sizeof(int64_t);
    return intern(planner->context, signer->words.items, size, size, &(bool){false});
}
