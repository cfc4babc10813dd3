#include "store/packer.h"

#include <archive.h>
#include <archive_entry.h>
#include <locale.h>
#include <string.h>

#include "berth/base/clock.h"
#include "berth/base/text.h"
#include "berth/base/utf8.h"

struct packer {
    struct archive *archive;
    enum pack_format format;
    locale_t utf8; /* libarchive marks a zip's names as UTF-8 only in such a locale */
};

static void release_packer(void *object)
{
    struct packer *packer = object;

    archive_write_free(packer->archive);
    if (packer->utf8)
        freelocale(packer->utf8);
}

static int cannot_pack(const struct packer *packer, struct error *err)
{
    int number = archive_errno(packer->archive);

    return fail(err, ERROR_INTERNAL, "cannot pack the files: %s",
                number > 0 ? strerror(number)
                           : text_or(archive_error_string(packer->archive), "unknown error"));
}

static bool set_format(struct packer *packer)
{
    struct archive *archive = packer->archive;

    if (packer->format == PACK_TAR_ZSTD)
        return archive_write_set_format_gnutar(archive) == ARCHIVE_OK
               && archive_write_add_filter_zstd(archive) == ARCHIVE_OK;

    /* The fastest level, since someone is waiting for the download. */
    packer->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    return archive_write_set_format_zip(archive) == ARCHIVE_OK
           && archive_write_set_options(archive, "zip:compression-level=1") == ARCHIVE_OK;
}

struct packer *packer_open(struct arena *arena, enum pack_format format, int fd, struct error *err)
{
    struct packer *packer = arena_alloc(arena, sizeof *packer);

    *packer = (struct packer){ archive_write_new(), format };
    arena_defer(arena, release_packer, packer);
    if (set_format(packer)
        && archive_write_set_bytes_in_last_block(packer->archive, 1) == ARCHIVE_OK
        && archive_write_open_fd(packer->archive, fd) == ARCHIVE_OK)
        return packer;
    cannot_pack(packer, err);
    return NULL;
}

/* Windows takes a backslash for the end of a folder's name, so "..\x" would leave the folder. */
static const char *zip_name(struct arena *arena, const char *path)
{
    struct buf name = { .arena = arena };

    for (struct bytes rest = bytes_of(path); rest.size > 0;) {
        uint32_t character;
        size_t size = utf8_next(rest, &character);

        if (character == UTF8_INVALID || character < ' ' || character == '\\')
            buf_printf(&name, "%%%02X", (unsigned char)*rest.data);
        else
            buf_add(&name, rest.data, size);
        rest = (struct bytes){ rest.data + size, rest.size - size };
    }
    return buf_text(&name);
}

static int add_header(struct packer *packer, const char *path, const struct stored_file *file,
                      struct error *err)
{
    struct arena scratch = { 0 };
    locale_t before = uselocale(packer->utf8);
    struct archive_entry *entry = archive_entry_new();

    archive_entry_copy_pathname(entry,
                                packer->format == PACK_ZIP ? zip_name(&scratch, path) : path);
    archive_entry_set_mode(entry, AE_IFREG | (file->mode & 0777));
    archive_entry_set_size(entry, file->size);
    archive_entry_set_mtime(entry, file->time_s, 0);

    int status = archive_write_header(packer->archive, entry);

    archive_entry_free(entry);
    uselocale(before);
    arena_free(&scratch);
    return status == ARCHIVE_OK ? 0 : cannot_pack(packer, err);
}

static int add_data(struct packer *packer, struct bytes data, struct error *err)
{
    return archive_write_data(packer->archive, data.data, data.size) < 0 ? cannot_pack(packer, err)
                                                                         : 0;
}

int packer_add(struct packer *packer, const char *path, const struct stored_file *file,
               struct error *err)
{
    struct bytes part;
    int more;

    if (add_header(packer, path, file, err) < 0)
        return -1;
    while ((more = file->read(file->reader, &part, err)) > 0)
        if (add_data(packer, part, err) < 0)
            return -1;
    return more;
}

int packer_add_text(struct packer *packer, const char *path, const char *text, struct error *err)
{
    struct stored_file file = { path, (int64_t)strlen(text), 0644, clock_now() / SECOND_MS };

    return add_header(packer, path, &file, err) < 0 ? -1 : add_data(packer, bytes_of(text), err);
}

int packer_finish(struct packer *packer, struct error *err)
{
    return archive_write_close(packer->archive) == ARCHIVE_OK ? 0 : cannot_pack(packer, err);
}
