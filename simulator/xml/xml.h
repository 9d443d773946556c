/* xml: reads the elements of an XML text. It links with Expat, and is a module that only --simulate
 * loads. It opens no file and no URL, whatever the text names. */
#pragma once

#include "base/buffer.h"

/* ATTRIBUTES are name, value, name, value... and NULL. The root has DEPTH 0. */
typedef int xml_visitor(void *arg, int depth, const char *name, const char **attributes,
                        struct error *err);

struct xml_module {
    /* Visits each element. An error names its line. */
    int (*parse)(struct bytes text, xml_visitor *visit, void *arg, struct error *err);
};

extern const struct xml_module xml_module;
