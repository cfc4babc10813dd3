#include "berth/os/credential_archive.h"

#include <openssl/evp.h>
#include <stdlib.h>

#include "berth/base/crypto.h"
#include "berth/base/utf8.h"
#include "berth/os/file.h"

#define KEY_SIZE 32

int member_is_credential(const char *root, const struct archive_member *member, struct error *err)
{
    struct arena arena = { 0 };
    struct bytes contents = { 0 };
    int result = 0;

    if (member->size > 0 && member->size <= LIMIT_CREDENTIAL_SCAN) {
        int fd = file_open_inside(&arena, root, member->path, err);

        result = fd < 0 ? -1
                        : secret_mask_read(&arena, member->mask, fd, 0, member->size, false,
                                           &contents, err);
    }
    result = result < 0 ? -1 : is_credential_file(member->path, contents);
    arena_free(&arena);
    return result;
}

static void release_cipher(void *cipher)
{
    EVP_CIPHER_CTX_free(cipher);
}

/* Encrypts or decrypts the file FROM (in CTR mode that is one operation) into a new temporary file,
 * and returns the new descriptor. A key is only ever used for one archive, so the counter can start
 * at zero. */
static int apply_key(struct arena *arena, int from, const char *hex, const char **digest,
                     struct error *err)
{
    unsigned char key[KEY_SIZE], counter[EVP_MAX_IV_LENGTH] = { 0 };
    EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
    struct digest *result = digest_begin(arena);
    int to = file_open_temporary(arena, err), size = 1;

    arena_defer(arena, release_cipher, cipher);
    if (!cipher || !OPENSSL_hexstr2buf_ex(key, sizeof key, NULL, hex, '\0')
        || !EVP_EncryptInit_ex(cipher, EVP_aes_256_ctr(), NULL, key, counter))
        return fail(err, ERROR_INTERNAL, "OpenSSL cannot use AES-256-CTR");
    for (int64_t offset = 0; to >= 0 && size > 0; offset += size) {
        struct arena scratch = { 0 };
        struct bytes part = { "" };

        to = file_read_at(&scratch, from, offset, 64 * KIB, &part, err) < 0 ? -1 : to;
        if (to >= 0
            && !EVP_EncryptUpdate(cipher, (unsigned char *)part.data, &size,
                                  (const unsigned char *)part.data, (int)part.size))
            abort(); /* a stream cipher that is set up cannot fail */
        digest_add(result, part);
        to = to < 0 || file_write_all(to, part, err) < 0 ? -1 : to;
        arena_free(&scratch);
    }
    *digest = digest_end(arena, result);
    return to;
}

int credential_archive_pack(struct arena *arena, const char *root, struct archive_members members,
                            const char *token, struct credential_files *files, struct error *err)
{
    int plain = file_open_temporary(arena, err);
    const char *digest;

    *files = (struct credential_files){ 0 };
    FOR_EACH (member, members) {
        member->private = true;
        if (files->paths.count < LIMIT_CREDENTIAL_PATHS)
            LIST_ADD(arena, files->paths, utf8_printable(arena, member->path));
    }
    if (plain < 0 || archive_pack(arena, root, members, plain, &digest, err) < 0)
        return -1;
    files->key = digest_of(arena, bytes_of(text_format(arena, "files %s %s", digest, token)));
    return apply_key(arena, plain, files->key, &files->archive, err);
}

int credential_archive_unpack(struct arena *arena, int fd, const struct credential_files *files,
                              const char *root, struct error *err)
{
    const char *digest;
    int plain = apply_key(arena, fd, files->key, &digest, err);

    return plain < 0 ? -1 : archive_unpack_without_links(arena, plain, root, err);
}
