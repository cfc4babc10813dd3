#include "commands/commands.h"
#include "db/postgres.h"

const struct flag premises_flags[] = {
    { "--dir", "DIR", parse_text, offsetof(struct premises, dir), "the server's folder" },
    { "--database", "URL", parse_text, offsetof(struct premises, database),
      "its database, if that is not private" },
    { 0 },
};

int require_dir(const char *dir, struct error *err)
{
    return dir ? 0 : fail(err, ERROR_USAGE, "it needs --dir DIR, the folder for its data");
}

int premises_open(struct arena *arena, const struct premises *premises, struct db **db,
                  struct error *err)
{
    const char *url = premises->database;

    if (!url
        && (require_dir(premises->dir, err) < 0
            || postgres_url(arena, premises->dir, &url, err) < 0))
        return -1;
    *db = db_open(arena, url);
    return 0;
}
