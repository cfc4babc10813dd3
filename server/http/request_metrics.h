/* The requests that this process has answered, for its log and for /metrics. */
#ifndef SERVER_HTTP_REQUEST_METRICS_H
#define SERVER_HTTP_REQUEST_METRICS_H

#include "http/request.h"

/* Counts a request that has its reply, and logs it unless it is routine. ERR is why the request
 * failed, or NULL. */
void request_metrics_record(const struct request *req, const struct error *err);

/* Appends the counts and durations of requests to the page of /metrics. */
void request_metrics_write(struct buf *page);

#endif
