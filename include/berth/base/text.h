/* Strings. They are never changed in place; results live in the arena. */
#ifndef BERTH_BASE_TEXT_H
#define BERTH_BASE_TEXT_H

#include <stdbool.h>
#include <stdint.h>

#include "berth/base/buf.h"
#include "berth/base/list.h"

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define LETTERS LOWER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"
#define BLANKS " \t\r\n"

struct texts {
    LIST_OF(const char *);
};

/* A list of the arguments that lives as long as the enclosing block. */
#define TEXTS(...)                                                                                 \
    ((struct texts){ .items = (const char *[]){ __VA_ARGS__ },                                     \
                     .count = sizeof((const char *[]){ __VA_ARGS__ }) / sizeof(const char *) })

PRINTF_LIKE(2) const char *text_format(struct arena *arena, const char *format, ...);
const char *text_copy(struct arena *arena, const char *text); /* NULL stays NULL */
const char *text_trim(struct arena *arena, const char *text);
const char *text_lower(struct arena *arena, const char *text);

/* TEXT up to the first of the characters in STOPS. */
const char *text_until(struct arena *arena, const char *text, const char *stops);

/* "1 GPU", "2 GPUs". */
const char *text_counted(struct arena *arena, int64_t count, const char *noun);

/* TEXT as one word of a POSIX shell. */
const char *text_quote(struct arena *arena, const char *text);

/* NULL equals only NULL. */
bool text_equal(const char *a, const char *b);

/* TEXT, or FALLBACK if it is NULL. */
const char *text_or(const char *text, const char *fallback);

/* What follows PREFIX in TEXT, or NULL if it does not start so. */
const char *text_after(const char *text, const char *prefix);

/* Whether any of the COUNT PHRASES occurs in TEXT. */
bool text_has_any(const char *text, const char *const *phrases, size_t count);

/* Adds TEXT, which may be NULL, to a HASH that starts as any number. It is quick, and no digest. */
uint64_t text_hash(uint64_t hash, const char *text);

/* Whether TYPED is NAME with at most one letter missing, extra or wrong, or two swapped. */
bool text_is_typo(const char *typed, const char *name);

/* Whether TEXT is not empty and has only characters of ALPHABET. */
bool text_made_of(const char *text, const char *alphabet);

/* Every field between the separators, empty ones too. */
struct texts text_split(struct arena *arena, const char *text, char separator);

/* The words between any of the SEPARATORS; no word is empty. */
struct texts text_words(struct arena *arena, const char *text, const char *separators);

/* Takes the first word off *REST, or returns NULL if no word is left. Use it in place of
 * text_words() for a text that is too long to split at once. */
const char *text_take_word(struct arena *arena, const char **rest, const char *separators);

const char *texts_join(struct arena *arena, struct texts texts, const char *separator);
void texts_add_all(struct arena *arena, struct texts *texts, struct texts more);
void texts_add_once(struct arena *arena, struct texts *texts, const char *text);
bool texts_equal(struct texts a, struct texts b);
bool texts_have(struct texts texts, const char *text);

/* The item that equals TEXT but for letter case, or NULL. */
const char *texts_find_any_case(struct texts texts, const char *text);

void texts_sort(struct texts *texts);

#endif
