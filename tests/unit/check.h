/* check: cmocka, tests that register themselves, and assertions on our own types. */
#pragma once

#include "base/buffer.h"
#include "base/memory.h"
#include "base/strings.h"
#include "base/text.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* The tests of one file form a group, which is named after it. */
void check_register(const char *file, const char *name, CMUnitTestFunction function);

/* Defines a test. With no list to add it to, none can be forgotten. */
#define TEST(name)                                                                                 \
    static void name(void **state);                                                                \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        check_register(__FILE__, #name, name);                                                     \
    }                                                                                              \
    static void name(void **state UNUSED)

/* A string literal, with any NULs in it. */
#define LITERAL(text) ((struct bytes){(text), sizeof(text) - 1})

#define assert_bytes(actual, expected) check_bytes(actual, expected, __FILE__, __LINE__)
#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)

/* EXPECTED is the items with '|' between them. */
#define assert_strings(list, expected) check_strings(list, expected, __FILE__, __LINE__)

/* Also empties the buffer, so that the next assertion sees only what is new. */
#define assert_drained(buffer, expected) check_drained(buffer, expected, __FILE__, __LINE__)

void check_bytes(struct bytes actual, struct bytes expected, const char *file, int line);
void check_contains(const char *text, const char *part, const char *file, int line);
void check_strings(const struct strings *list, const char *expected, const char *file, int line);
void check_drained(struct buffer *buffer, const char *expected, const char *file, int line);

void append_repeated(struct buffer *out, char c, size_t count);

/* Appends the words of TEXT, which single spaces separate. */
void append_words(struct strings *list, const char *text);
