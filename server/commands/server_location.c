/* The flags that say where a lab is kept, for the commands that work beside the server. */
#include "commands/commands.h"
#include "db/postgres.h"

// clang-format off
#define AT(member) offsetof(struct server_location, member)
#define DIR_FLAG      { "--dir", "DIR", parse_text, AT(dir), "the server's folder" }
#define DATABASE_FLAG { "--database", "URL", parse_text, AT(database), \
                        "its database, if that is not private" }
// clang-format on

const struct flag location_flags[] = { DIR_FLAG, DATABASE_FLAG, { 0 } };

const struct flag location_and_store_flags[] = {
    DIR_FLAG,
    DATABASE_FLAG,
    { "--store", "DIR|URL", parse_text, AT(store), "its store, if that is not DIR/store" },
    { 0 },
};

int require_dir(const char *dir, struct error *err)
{
    return dir ? 0 : fail(err, ERROR_USAGE, "it needs --dir DIR, the folder for its data");
}

int location_open(struct arena *arena, const struct server_location *location, struct db **db,
                  struct error *err)
{
    const char *url = location->database;

    if (!url
        && (require_dir(location->dir, err) < 0
            || postgres_url(arena, location->dir, &url, err) < 0))
        return -1;
    *db = db_open(arena, url);
    return 0;
}
