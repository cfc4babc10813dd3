#include "http/prometheus.h"

#include <string.h>

#include "berth/base/utf8.h"

static void describe(struct buf *page, const char *name, const char *type, const char *help)
{
    buf_printf(page, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void prometheus_begin_metric(struct buf *page, const char *name, const char *help)
{
    describe(page, name, text_equal(strrchr(name, '_'), "_total") ? "counter" : "gauge", help);
}

void prometheus_begin_histogram(struct buf *page, const char *name, const char *help)
{
    describe(page, name, "histogram", help);
}

static const char *label(struct arena *arena, const char *name, const char *value)
{
    struct buf escaped = { .arena = arena };

    for (const char *at = utf8_printable(arena, value); *at; at++)
        buf_printf(&escaped, strchr("\"\\", *at) ? "\\%c" : "%c", *at);
    return text_format(arena, "%s=\"%s\"", name, buf_text(&escaped));
}

void prometheus_add_sample(struct buf *page, const char *name, struct texts labels,
                           const char *value)
{
    struct texts pairs = { 0 };

    for (size_t i = 0; i + 1 < labels.count; i += 2)
        if (labels.items[i + 1])
            LIST_ADD(page->arena, pairs, label(page->arena, labels.items[i], labels.items[i + 1]));
    buf_printf(page, pairs.count > 0 ? "%s{%s} %s\n" : "%s%s %s\n", name,
               texts_join(page->arena, pairs, ","), value);
}
