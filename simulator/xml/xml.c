#include "simulator/xml/xml.h"

#include "base/memory.h"

#include <ctype.h>
#include <expat.h>

struct reading {
    XML_Parser parser;
    xml_visitor *visit;
    void *arg;
    int depth;
    bool has_failed;
    struct error *err;
};

static void stop(struct reading *reading)
{
    reading->has_failed = true;
    error_prefix(reading->err, "line %lu",
                 (unsigned long)XML_GetCurrentLineNumber(reading->parser));
    XML_StopParser(reading->parser, XML_FALSE);
}

static void refuse(struct reading *reading, const char *why)
{
    if (reading->has_failed)
        return;
    error_set(reading->err, "%s", why);
    stop(reading);
}

static void on_start(void *arg, const char *name, const char **attributes)
{
    struct reading *reading = arg;
    if (reading->visit(reading->arg, reading->depth++, name, attributes, reading->err) < 0)
        stop(reading);
}

static void on_end(void *arg, const char *name UNUSED)
{
    struct reading *reading = arg;
    reading->depth--;
}

static void on_text(void *arg, const char *text, int length)
{
    for (int i = 0; i < length; i++)
        if (!isspace((unsigned char)text[i]))
            refuse(arg, "there is text between the elements");
}

/* Entities could name other files, or grow without bound. */
static void on_doctype(void *arg, const char *name UNUSED, const char *system UNUSED,
                       const char *public UNUSED, int has_declarations)
{
    if (has_declarations)
        refuse(arg, "declarations inside the DOCTYPE, such as entities, are not read");
}

static int parse(struct bytes text, xml_visitor *visit, void *arg, struct error *err)
{
    XML_Parser parser = memory_check(XML_ParserCreate(NULL));
    struct reading reading = {parser, visit, arg, .err = err};
    XML_SetUserData(parser, &reading);
    XML_SetElementHandler(parser, on_start, on_end);
    XML_SetCharacterDataHandler(parser, on_text);
    XML_SetStartDoctypeDeclHandler(parser, on_doctype);
    if (XML_Parse(parser, text.data, (int)text.len, XML_TRUE) != XML_STATUS_OK)
        refuse(&reading, XML_ErrorString(XML_GetErrorCode(parser)));
    XML_ParserFree(parser);
    return reading.has_failed ? -1 : 0;
}

const struct xml_module xml_module = {parse};
