/* The dashboard's files, and the wording of failure causes, which it shares with the CLI. These
 * contain none of the lab's data, so anyone may read them. */
#include <string.h>

#include "api/api.h"
#include "berth/base/embedded.h"
#include "berth/model/cause.h"

extern const struct embedded_file web_files[];

static const char *content_type(const char *name)
{
    static const char *const types[][2] = {
        { ".css", "text/css; charset=utf-8" },
        { ".html", "text/html; charset=utf-8" },
        { ".js", "text/javascript; charset=utf-8" },
        { ".svg", "image/svg+xml" },
    };

    for (size_t i = 0; i < COUNT(types); i++)
        if (text_equal(strrchr(name, '.'), types[i][0]))
            return types[i][1];
    return "application/octet-stream";
}

/* GET / and GET /web/{file} */
int api_web_file(struct request *req, struct error *err)
{
    const char *name = text_or(req->parameter, "index.html");

    for (const struct embedded_file *file = web_files; file->name; file++)
        if (text_equal(file->name, name))
            return reply_bytes(req, content_type(name), bytes_of(file->text));
    return fail(err, ERROR_NOT_FOUND, "the dashboard has no file %.80s", name);
}

/* GET /v1/causes */
int api_cause_list(struct request *req, struct error *err)
{
    json_t *words = json_keep(req->arena, json_object());

    for (const struct cause *cause = causes; cause->code; cause++)
        json_object_set_new(words, cause->code, json_string(cause->words));
    return reply_json(req, 200, words);
}
