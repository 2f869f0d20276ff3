// What the parts of check_bounds share: where each node of a stage stands, and under which guards.
#ifndef TEXC_PASSES_NORMALIZE_BOUNDS_SITES_H
#define TEXC_PASSES_NORMALIZE_BOUNDS_SITES_H

#include "ir/conditions.h"
#include "ir/program.h"

typedef struct Site Site;
typedef LIST(Site *) SiteList;

typedef struct {
    const Site *site;
    const GuardedOperand *operand; // that the child is
} Parent;

typedef struct {
    Stage *stage;
    SiteList sites;   // each after its operands
    Map site_of;      // each node
    SiteList readers; // the loads of its tensor
    Interval *needed; // a box round the elements that outputs depend on; NULL if they use none
} Definition;

typedef LIST(Definition) DefinitionList;

// One distinct node of a stage's value.
struct Site {
    const Value *value;
    Definition *owner;
    Definition *source;   // of the tensor that it loads, if a stage defines that
    LIST(Parent) parents; // only those that are ever evaluated
    IndexList facts;      // what holds on every path from the root to here
    bool is_evaluated;    // false under an empty range
    bool is_in_data;      // on some path
};

// A load that is not known to stay within the padding at one end of one axis.
typedef struct {
    const Site *site;
    int axis;
    const Index *bound; // the condition that it does
} Suspect;

typedef LIST(Suspect) SuspectList;

// Fails if it finds values of the variables at which a suspect is outside and reaches an output.
void refuse_stray_reads(Context *context, DefinitionList definitions, SuspectList suspects);

#endif
