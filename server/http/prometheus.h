/* Prometheus's text format. */
#ifndef SERVER_HTTP_PROMETHEUS_H
#define SERVER_HTTP_PROMETHEUS_H

#include "berth/base/text.h"

#define PROMETHEUS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"
#define NO_LABELS ((struct texts){ 0 })

/* Starts a metric, whose samples must follow. A NAME that ends in _total is a counter, and any
 * other a gauge. */
void prometheus_begin_metric(struct buf *page, const char *name, const char *help);
void prometheus_begin_histogram(struct buf *page, const char *name, const char *help);

/* LABELS are alternating names and values; a NULL value is left out. VALUE is a decimal number. */
void prometheus_add_sample(struct buf *page, const char *name, struct texts labels,
                           const char *value);

#endif
