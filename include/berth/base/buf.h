/* Runs of bytes, and a buffer that grows in an arena. */
#ifndef BERTH_BASE_BUF_H
#define BERTH_BASE_BUF_H

#include <stdarg.h>
#include <stdbool.h>

#include "berth/base/arena.h"
#include "berth/base/error.h"

struct bytes {
    const char *data;
    size_t size;
};

/* Start with { .arena = arena }. Set `limit` too if the bytes come from outside the program. */
struct buf {
    struct arena *arena;
    size_t limit; /* 0 for none */
    char *data;
    size_t size, capacity;
};

/* Returns false, and adds nothing, if the limit would be passed. */
bool buf_add(struct buf *buf, const void *data, size_t size);

PRINTF_LIKE(2) void buf_printf(struct buf *buf, const char *format, ...);
__attribute__((format(printf, 2, 0))) void buf_vprintf(struct buf *buf, const char *format,
                                                       va_list args);

/* The buffer's contents, as text or as bytes. Either way, a NUL follows them. */
__attribute__((returns_nonnull)) const char *buf_text(const struct buf *buf);
struct bytes buf_bytes(const struct buf *buf);

struct bytes bytes_of(const char *text);

/* Replaces each OLD in TEXT, which must end in a NUL. Returns whether OLD occurred. */
bool bytes_replace(struct arena *arena, struct bytes *text, const char *old, const char *new);

#endif
