#include "attempt/secrets.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "berth/batch/render.h"
#include "berth/model/shared_spec.h"
#include "berth/os/file.h"
#include "berth/os/secret_mask.h"

static const char *secret_lines(struct arena *arena, struct texts values)
{
    struct buf text = { .arena = arena };

    /* A login script or an environment may have left `set -x` on, which would log the secrets. */
    buf_printf(&text, "{ berth_flags=$-; set +xv; } 2>/dev/null\n");
    FOR_EACH (value, values)
        buf_printf(&text, "export %s\n", text_quote(arena, *value));
    buf_printf(&text, "case $berth_flags in *x*) set -x ;; esac\n");
    return buf_text(&text);
}

/* Skips a path that is not a plain file, such as a virtual environment called .env. */
static int add_from_files(struct arena *arena, struct texts *secrets, const char *work,
                          struct texts paths, struct error *err)
{
    FOR_EACH (path, paths) {
        const char *whole = path_join(arena, work, *path);
        struct bytes contents;
        struct stat status;

        if (!path_stays_inside(*path) || stat(whole, &status) < 0 || !S_ISREG(status.st_mode)
            || status.st_size > LIMIT_SCRIPT || access(whole, R_OK) < 0)
            continue;
        if (file_read(arena, whole, LIMIT_SCRIPT, &contents, err) < 0)
            return -1;
        credential_file_values(arena, *path, contents, secrets);
    }
    return 0;
}

static int write_mask(struct arena *arena, const char *seat, const struct spec *spec,
                      struct texts values, const struct secret_mask *earlier, struct error *err)
{
    const char *work = path_real(arena, path_join(arena, seat, "work"));
    struct texts secrets = spec_literal_credentials(arena, spec), paths = { 0 };
    struct secret_mask mask = { 0 };

    if (!work)
        return fail_errno(err, "cannot find %s/work", seat);

    /* The seat that the real `work` folder belongs to. With --resume, that is an earlier run's. */
    const char *owning_seat = path_parent(arena, work);

    texts_add_all(arena, &paths, spec->credentials.paths);
    texts_add_once(arena, &paths, ".env"); /* also for a job in the user's own folder */
    if (add_from_files(arena, &secrets, work, paths, err) < 0)
        return -1;
    FOR_EACH (value, values)
        secret_mask_add(arena, &mask, strchr(*value, '=') + 1);
    FOR_EACH (secret, secrets)
        secret_mask_add(arena, &mask, *secret);
    if (strstr(owning_seat, "/jobs/") && text_equal(path_base(work), "work")
        && secret_mask_load(arena, owning_seat, &mask, err) < 0)
        return -1;
    secret_mask_join(arena, &mask, earlier);
    return secret_mask_save(arena, seat, &mask, err);
}

int secrets_stage(struct arena *arena, const char *seat, const struct spec *spec,
                  struct texts values, const struct secret_mask *earlier, struct error *err)
{
    unlink(path_join(arena, seat, SECRET_MASK_FILE)); /* from a staging that was interrupted */
    if (write_mask(arena, seat, spec, values, earlier, err) < 0)
        return -1;
    if (values.count == 0)
        return 0;
    return file_write(path_join(arena, seat, SECRETS_FILE), bytes_of(secret_lines(arena, values)),
                      0600, err);
}

/* The first seat's file is written first and erased last, so if it is gone, all are. */
void secrets_erase(struct arena *arena, const char *folder)
{
    int64_t seats = 1;

    while (file_exists(batch_seat(arena, folder, seats)))
        seats++;
    while (seats-- > 0)
        unlink(path_join(arena, batch_seat(arena, folder, seats), SECRETS_FILE));
}
