#include "http/route_match.h"

static bool matches(struct arena *arena, const char *pattern, struct texts parts,
                    const char **parameter)
{
    struct texts wanted = text_split(arena, pattern, '/');

    for (size_t i = 0; i < MIN(wanted.count, parts.count); i++) {
        if (*wanted.items[i] == '{')
            *parameter = parts.items[i];
        else if (!text_equal(wanted.items[i], parts.items[i]))
            return false;
    }
    return wanted.count == parts.count;
}

int route_find(struct request *req, const char *method, const char *path, struct error *err)
{
    struct texts parts = text_split(req->lasting, path, '/');

    for (req->route = req->service->routes; req->route->method; req->route++)
        if (text_equal(req->route->method, method)
            && matches(req->lasting, req->route->path, parts, &req->parameter))
            return 0;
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
