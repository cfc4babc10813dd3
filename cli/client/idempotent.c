#include "client/idempotent.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/net/retry.h"
#include "berth/os/file.h"

#define KEY_LENGTH 32
#define PROMISE_MARK "!" /* follows the key once the user is told that a repeat is safe */
#define TRIES 3
#define PAUSE_MS 300
#define MOST_IDENTICAL 10000

struct key {
    const char *text;
    const char *path; /* the key's file; NULL if no file could be written */
    bool is_old, was_promised;
};

/* Takes the key from the file at PATH, or writes the new key there. A command locks the file that
 * it uses, so that identical requests that are made on purpose at the same time get keys of their
 * own. Returns -1 if another command has the file. */
static int claim(struct arena *arena, const char *path, struct key *key)
{
    struct error ignored; /* without the file, only this command's own retries are safe */
    int fd = file_open(arena, path, O_RDWR | O_CREAT, 0600, &ignored);
    struct stat status;
    struct bytes old = { 0 };

    if (fd < 0)
        return 0;
    if ((!file_try_lock(fd, 0) && file_lock_holder(fd, 0)) || fstat(fd, &status) < 0
        || status.st_nlink == 0)
        return -1;
    key->path = path;
    file_read_at(arena, fd, 0, KEY_LENGTH + 1, &old, &ignored);
    const char *text = text_until(arena, text_or(old.data, ""), PROMISE_MARK);

    key->is_old = is_hex(text, KEY_LENGTH) && clock_now() - status.st_mtime * SECOND_MS < DAY_MS;
    key->was_promised = key->is_old && old.size > KEY_LENGTH;
    if (key->is_old)
        key->text = text;
    else if (ftruncate(fd, 0) == 0)
        file_write_all(fd, bytes_of(key->text), &ignored);
    return 0;
}

static struct key key_for(const struct session *session, const char *identity)
{
    struct arena *arena = session->arena;
    const char *folder = state_folder(arena);
    const char *request = text_format(arena, "%s %s", session->credentials.token, identity);
    const char *digest = digest_of(arena, bytes_of(request));
    struct key key = { random_hex(arena, KEY_LENGTH), NULL };
    struct error ignored;

    if (folder && folder_make(arena, folder, 0700, &ignored) == 0)
        for (int number = 0; number < MOST_IDENTICAL; number++)
            if (claim(arena, text_format(arena, "%s/pending-%.32s-%d", folder, digest, number),
                      &key)
                == 0)
                break;
    return key;
}

static int give_up(struct arena *arena, const struct key *key, struct error *err)
{
    struct error ignored;
    bool is_safe =
        key->path && file_append(arena, key->path, bytes_of(PROMISE_MARK), false, &ignored) == 0;

    return fail(err, ERROR_UNAVAILABLE, "%s\n%s", err->text,
                is_safe ? "It is safe to run the same command again: it takes effect only once."
                        : "It may have got through; check before you repeat it.");
}

int call_idempotent(struct session *session, struct idempotent_request *request, struct call *call,
                    struct error *err)
{
    struct key key = key_for(session, request->identity);
    struct retry retry = { ERROR_UNAVAILABLE, .deadline = NO_DEADLINE, .most_tries = TRIES,
                           .pause_ms = PAUSE_MS };
    int result;

    if (!call->idempotency_key)
        *request = (struct idempotent_request){ request->identity, key.is_old, key.was_promised };

    call->idempotency_key = text_or(call->idempotency_key, key.text);
    do
        result = session_call(session, call, err);
    while (result < 0 && retry_pause(&retry, err));
    if (result < 0 && err->kind == ERROR_UNAVAILABLE)
        return give_up(session->arena, &key, err);
    /* The server refused the request only because it lacks the job's files. A delayed copy of the
     * request could succeed once the files are uploaded, so the next try must keep the same key. */
    if (result < 0 && err->kind == ERROR_NO_SNAPSHOT)
        return -1;
    call->idempotency_key = NULL;
    if (key.path)
        unlink(key.path);
    return result;
}
