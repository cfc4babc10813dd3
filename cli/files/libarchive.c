/* Loads libarchive when it is first called. Only credential files need it, and with the libraries
 * that it brings along it would be a third of the start of every command.
 *
 * These are all of its functions that common/os/archive.c calls. cmake/libarchive.cmake has the
 * linker take them from here. One that is missing here still works, but the library is then loaded
 * at the start again. */
#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>
#include <stdlib.h>

#include "berth/os/log.h"

/* The program ends if the library is missing, as it would have done at its start. */
static void *find(const char *name)
{
    void *library = dlopen(LIBARCHIVE_NAME, RTLD_NOW);
    void *function = library ? dlsym(library, name) : NULL;

    if (!function) {
        log_line("berth: credential files need libarchive; install it (%s)", dlerror());
        exit(1);
    }
    return function;
}

#define FORWARD(type, name, parameters, call)                                                      \
    type name parameters                                                                           \
    {                                                                                              \
        static union {                                                                             \
            void *address;                                                                         \
            __typeof__(name) *function;                                                            \
        } found;                                                                                   \
                                                                                                   \
        found.address = found.address ? found.address : find(#name);                               \
        call;                                                                                      \
    }
#define FUNCTION(type, name, parameters, ...)                                                      \
    FORWARD(type, name, parameters, return found.function(__VA_ARGS__))
#define PROCEDURE(name, parameters, ...)                                                           \
    FORWARD(void, name, parameters, found.function(__VA_ARGS__))

/* The macros' lists of parameters have short names, unlike the header's. */
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
// clang-format off
FUNCTION(int, archive_errno, (struct archive *a), a)
FUNCTION(const char *, archive_error_string, (struct archive *a), a)
FUNCTION(int, archive_free, (struct archive *a), a)

FUNCTION(struct archive_entry *, archive_entry_new, (void), )
FUNCTION(const char *, archive_entry_hardlink, (struct archive_entry *e), e)
FUNCTION(const char *, archive_entry_pathname, (struct archive_entry *e), e)
FUNCTION(const char *, archive_entry_symlink, (struct archive_entry *e), e)
FUNCTION(mode_t, archive_entry_filetype, (struct archive_entry *e), e)
FUNCTION(mode_t, archive_entry_perm, (struct archive_entry *e), e)
PROCEDURE(archive_entry_copy_pathname, (struct archive_entry *e, const char *path), e, path)
PROCEDURE(archive_entry_copy_symlink, (struct archive_entry *e, const char *target), e, target)
PROCEDURE(archive_entry_set_filetype, (struct archive_entry *e, unsigned type), e, type)
PROCEDURE(archive_entry_set_perm, (struct archive_entry *e, mode_t mode), e, mode)
PROCEDURE(archive_entry_set_size, (struct archive_entry *e, la_int64_t size), e, size)
PROCEDURE(archive_entry_free, (struct archive_entry *e), e)

FUNCTION(struct archive *, archive_read_new, (void), )
FUNCTION(int, archive_read_support_filter_zstd, (struct archive *a), a)
FUNCTION(int, archive_read_support_format_tar, (struct archive *a), a)
FUNCTION(int, archive_read_open_fd, (struct archive *a, int fd, size_t block), a, fd, block)
FUNCTION(int, archive_read_next_header, (struct archive *a, struct archive_entry **e), a, e)
FUNCTION(la_ssize_t, archive_read_data, (struct archive *a, void *to, size_t size), a, to, size)

FUNCTION(struct archive *, archive_write_new, (void), )
FUNCTION(int, archive_write_add_filter_zstd, (struct archive *a), a)
FUNCTION(int, archive_write_set_format_gnutar, (struct archive *a), a)
FUNCTION(int, archive_write_set_bytes_in_last_block, (struct archive *a, int size), a, size)
FUNCTION(int, archive_write_open,
         (struct archive *a, void *context, archive_open_callback *on_open,
          archive_write_callback *on_write, archive_close_callback *on_close),
         a, context, on_open, on_write, on_close)
FUNCTION(int, archive_write_header, (struct archive *a, struct archive_entry *e), a, e)
FUNCTION(la_ssize_t, archive_write_data, (struct archive *a, const void *from, size_t size),
         a, from, size)
FUNCTION(int, archive_write_close, (struct archive *a), a)
FUNCTION(int, archive_write_free, (struct archive *a), a)
// clang-format on
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
