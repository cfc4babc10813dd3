#include "berth/base/buf.h"

#include <stdio.h>
#include <string.h>

#include "berth/base/list.h"

/* Makes room for SIZE more bytes and a NUL, and returns where they go. */
static char *extend(struct buf *buf, size_t size)
{
    if (buf->limit && size > buf->limit - buf->size)
        return NULL;
    if (buf->size + size >= buf->capacity) {
        const char *old = buf->data;

        buf->capacity = MAX(2 * buf->capacity, buf->size + size + 1);
        buf->data = arena_alloc(buf->arena, buf->capacity);
        if (old)
            memcpy(buf->data, old, buf->size);
    }
    buf->size += size;
    buf->data[buf->size] = '\0';
    return buf->data + buf->size - size;
}

bool buf_add(struct buf *buf, const void *data, size_t size)
{
    char *end = extend(buf, size);

    if (end && size > 0)
        memcpy(end, data, size);
    return end != NULL;
}

void buf_vprintf(struct buf *buf, const char *format, va_list args)
{
    va_list measured;

    va_copy(measured, args);
    int length = vsnprintf(NULL, 0, format, measured);
    va_end(measured);

    char *end = length > 0 ? extend(buf, length) : NULL;
    if (end)
        vsnprintf(end, (size_t)length + 1, format, args);
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    buf_vprintf(buf, format, args);
    va_end(args);
}

const char *buf_text(const struct buf *buf)
{
    return buf->data ? buf->data : "";
}

struct bytes buf_bytes(const struct buf *buf)
{
    return (struct bytes){ buf_text(buf), buf->size };
}

struct bytes bytes_of(const char *text)
{
    return (struct bytes){ text, strlen(text) };
}

bool bytes_replace(struct arena *arena, struct bytes *text, const char *old, const char *new)
{
    struct buf replaced = { .arena = arena };
    const char *rest = text->data;

    if (!rest || !strstr(rest, old))
        return false;
    for (const char *at; (at = strstr(rest, old)); rest = at + strlen(old))
        buf_printf(&replaced, "%.*s%s", (int)(at - rest), rest, new);
    buf_add(&replaced, rest, text->data + text->size - rest);
    *text = buf_bytes(&replaced);
    return true;
}
