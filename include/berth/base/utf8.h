/* Text from people and from other programs, made fit for JSON, SQL and terminals. */
#ifndef BERTH_BASE_UTF8_H
#define BERTH_BASE_UTF8_H

#include <stdint.h>

#include "berth/base/buf.h"

#define UTF8_INVALID UINT32_MAX
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Decodes the first character of TEXT, which is not empty, and returns its length in bytes.
 * A byte that starts no valid character is UTF8_INVALID, of length 1. */
size_t utf8_next(struct bytes text, uint32_t *character);

bool utf8_is_valid(const char *text);

/* Whether TEXT is valid and has no control characters. */
bool utf8_is_plain(const char *text);

/* TEXT on one line. Tabs and line ends become spaces. Other control characters and invalid bytes
 * become '?'. */
const char *utf8_printable(struct arena *arena, const char *text);

/* As utf8_printable(), but line feeds stay. */
const char *utf8_printable_lines(struct arena *arena, const char *text);

/* TEXT as valid UTF-8, which JSON and SQL need: TEXT itself if it is valid or NULL, and else
 * utf8_printable_lines() of it. */
const char *utf8_repair(struct arena *arena, const char *text);

/* At most SIZE bytes of TEXT, in whole characters. */
const char *utf8_cut(struct arena *arena, const char *text, size_t size);

/* A text file as if a Unix editor had saved it: no byte order mark, and LF for CRLF.
 * Refuses UTF-16 and binary files. */
int utf8_from_file(struct arena *arena, struct bytes file, const char **text, struct error *err);

#endif
