#include "http/route_match.h"

#include <string.h>

/* PARAMETER gets the start of what the pattern's {part} stands for. */
static bool matches(const char *pattern, const char *path, const char **parameter)
{
    *parameter = NULL;
    while (*pattern == '{' || (*pattern && *pattern == *path)) {
        bool is_part = *pattern == '{';

        *parameter = is_part ? path : *parameter;
        pattern += is_part ? strcspn(pattern, "/") : 1;
        path += is_part ? strcspn(path, "/") : 1;
    }
    return !*pattern && !*path;
}

int route_find(struct request *req, const char *method, const char *path, struct error *err)
{
    const char *parameter;

    for (req->route = req->service->routes; req->route->method; req->route++) {
        if (text_equal(req->route->method, method) && matches(req->route->path, path, &parameter)) {
            req->parameter = parameter ? text_until(req->lasting, parameter, "/") : NULL;
            return 0;
        }
    }
    return fail(err, ERROR_NOT_FOUND, "this server has no route %.16s %.200s", method, path);
}

int route_check_size(const struct request *req, int64_t size, struct error *err)
{
    if (size > req->route->body_limit)
        return fail(err, ERROR_TOO_LARGE,
                    "the request's body is larger than this route's limit of %s",
                    format_bytes(req->arena, req->route->body_limit));
    return 0;
}
