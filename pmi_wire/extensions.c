#include "pmi_wire/extensions.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

char *pmi_escape(const char *text)
{
    struct buffer word = {0};
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c < 128 && (isalnum(*c) || strchr("-_./", *c)))
            buffer_append_char(&word, (char)*c);
        else
            buffer_printf(&word, "%%%02X", *c);
    }
    return buffer_take(&word);
}

static bool starts_with_escape(struct bytes word)
{
    return word.len >= 3 && word.data[0] == '%' && isxdigit((unsigned char)word.data[1]) &&
           isxdigit((unsigned char)word.data[2]);
}

char *pmi_unescape(struct bytes word)
{
    struct buffer text = {0};
    while (word.len > 0) {
        if (starts_with_escape(word)) {
            char digits[] = {word.data[1], word.data[2], '\0'};
            buffer_append_char(&text, (char)strtol(digits, NULL, 16));
            word = bytes_after(word, 3);
        } else {
            buffer_append_char(&text, word.data[0]);
            word = bytes_after(word, 1);
        }
    }
    return buffer_take(&text);
}
