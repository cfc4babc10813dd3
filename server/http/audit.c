#include "http/audit.h"

#include "berth/base/limits.h"
#include "http/route_match.h"
#include "store/audit.h"

/* Strings are recorded only under the keys that are listed here, so a new key cannot leak a
 * secret. */
static const char *value_shown(struct arena *arena, const char *key, const json_t *value)
{
    struct texts harmless =
        TEXTS("name", "user", "project", "cluster", "account", "gpu", "unit", "starts", "expires",
              "renew", "per", "combine", "rounding", "about", "email", "reference", "owner",
              "clusters", "only", "rules", "place");

    if (!json_is_number(value) && !json_is_true(value) && !texts_have(harmless, key))
        return "(hidden)";
    return text_or(json_string_value(value),
                   json_write(arena, value, JSON_COMPACT | JSON_ENCODE_ANY));
}

/* The body as "KEY=VALUE ...", or NULL. */
static const char *details_of(const struct request *req)
{
    struct arena *arena = req->arena;
    struct texts pairs = { 0 };
    struct error ignored; /* the handler did not need a body */
    json_t *body, *value;
    const char *key;

    if (req->route->role == ROLE_ANYONE || json_read(arena, req->body, &body, &ignored) < 0)
        return NULL;
    json_object_foreach(body, key, value)
    {
        if (!json_is_null(value) && !json_is_false(value))
            LIST_ADD(arena, pairs,
                     text_format(arena, "%s=%s", key, value_shown(arena, key, value)));
    }
    return pairs.count ? text_format(arena, "%.*s", LIMIT_LINE, texts_join(arena, pairs, " "))
                       : NULL;
}

static const char *via_of(const struct request *req)
{
    if (req->caller.agent_id)
        return text_format(req->arena, "agent %s",
                           format_integer(req->arena, req->caller.agent_id));
    return req->session || req->reply.session ? "browser" : "token";
}

int audit_request(struct request *req, struct error *err)
{
    const struct route *route = req->route;
    const char *action = text_or(route->audit, route->audit_for_others);
    bool by_right_of_admin =
        req->on_behalf_of || (route->role == ROLE_ADMIN && !text_equal(route->method, "GET"));

    if (!route->audit && !by_right_of_admin)
        return 0;
    struct audit_entry entry = {
        .user_id = req->caller.user_id,
        .owner_id = req->on_behalf_of,
        .via = via_of(req),
        .address = req->address,
        .action = action ? action : text_format(req->arena, "%s %s", route->method, route->path),
        .target = req->parameter,
        .details = details_of(req),
    };

    return store_audit_add(req->tx, &entry, err);
}
