// An XML document as a tree.
#ifndef TEXC_FRONTEND_OPENVINO_XML_H
#define TEXC_FRONTEND_OPENVINO_XML_H

#include "frontend/frontend.h"

typedef struct Element Element;
struct Element {
    const char *tag;
    NameList attributes; // names and values by turns, interned
    Text text;
    int line;
    Element *parent, *first_child, *last_child, *next;
};

// Takes a decoded source, and gives the root.
const Element *xml_parse(Context *context, Source source);

// These give NULL for what is absent, and take it for an element with nothing in it.
const char *xml_attribute(const Element *element, const char *name);
const Element *xml_child(const Element *element, const char *tag);
const Element *xml_next(const Element *element); // with the same tag

const char *xml_required(Context *context, const Element *element, const char *name);
const char *xml_place(Context *context, const Element *element);

#endif
