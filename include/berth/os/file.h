/* Files and folders. Errors name the path, and a path that does not exist is ERROR_NOT_FOUND. */
#ifndef BERTH_OS_FILE_H
#define BERTH_OS_FILE_H

#include <sys/types.h>

#include "berth/base/record.h"

const char *path_join(struct arena *arena, const char *folder, const char *name);
const char *path_base(const char *path);
const char *path_parent(struct arena *arena, const char *path);

/* PATH as an absolute path, with "~/" expanded. It need not exist. */
int path_absolute(struct arena *arena, const char *path, const char **absolute, struct error *err);

/* PATH with no links in it. NULL, with errno set, if it does not exist; NULL stays NULL. */
const char *path_real(struct arena *arena, const char *path);

/* Whether PATH is relative and has no ".", ".." or empty part. */
bool path_stays_inside(const char *path);

/* The relative target that leads the link at LINK, a path in the folder ROOT, to the absolute path
 * TARGET. NULL unless TARGET is ROOT or lies in it. */
const char *link_relative_target(struct arena *arena, const char *root, const char *link,
                                 const char *target);

/* Whether PATH exists. An error of the file system counts as "no". */
bool file_exists(const char *path);

/* For a caller that acts on a file's absence: 1 if PATH exists, 0 if it does not, and -1 if the
 * file system cannot say. */
int file_check(const char *path, struct error *err);

/* The mtime of PATH as a time of clock.h, or 0 if PATH cannot be looked at. A link is not
 * followed. */
int64_t file_modified_at(const char *path);

/* The first executable NAME in the folders of $PATH, or NULL. */
const char *file_find_program(struct arena *arena, const char *name);

/* Opens a file that the arena closes, and returns its descriptor. */
int file_open(struct arena *arena, const char *path, int flags, mode_t mode, struct error *err);

/* Opens a plain file for reading, where a job or another account could have put something else in
 * its place. A link is not followed, and a pipe does not block. */
int file_open_plain(struct arena *arena, const char *path, struct error *err);

/* As file_open_plain(), for PATH inside FOLDER. Neither FOLDER nor any part of PATH may be a
 * link. */
int file_open_inside(struct arena *arena, const char *folder, const char *path, struct error *err);

/* A nameless file under $TMPDIR that the arena closes. */
int file_open_temporary(struct arena *arena, struct error *err);

/* The contents end in a NUL. A file of more than LIMIT bytes is ERROR_TOO_LARGE. */
int file_read(struct arena *arena, const char *path, size_t limit, struct bytes *contents,
              struct error *err);

/* As file_read(), for a file that a person wrote; see utf8_from_file(). */
int file_read_text(struct arena *arena, const char *path, size_t limit, const char **text,
                   struct error *err);

/* SIZE bytes from OFFSET on; fewer only at the end of the file. */
int file_read_at(struct arena *arena, int fd, int64_t offset, size_t size, struct bytes *part,
                 struct error *err);

int file_write_all(int fd, struct bytes data, struct error *err);

/* Closes a file that was written. Only then does NFS report a full quota, and show the file to
 * other hosts. RESULT is the result of the writing, and is returned unless the closing fails. */
int file_finish(int fd, const char *path, int result, struct error *err);

/* Writes a file without syncing it, so a crash may lose it. What was at PATH, even a link, is
 * removed first. */
int file_write(const char *path, struct bytes contents, mode_t mode, struct error *err);

/* Replaces PATH in one step, and durably: a crash leaves the old file or the new one. */
int file_replace(struct arena *arena, const char *path, struct bytes contents, mode_t mode,
                 struct error *err);

/* Makes PATH a symbolic link to TARGET, in one step. */
int link_replace(struct arena *arena, const char *path, const char *target, struct error *err);

/* Adds to the end of a file that only its owner can read, and makes it if need be. */
int file_append(struct arena *arena, const char *path, struct bytes data, bool durably,
                struct error *err);

/* Load and save a record as a JSON file that only its owner can read. */
int file_load(struct arena *arena, const char *path, const struct schema *schema, void *record,
              struct error *err);
int file_save(struct arena *arena, const char *path, const struct schema *schema,
              const void *record, struct error *err);

/* Locks one byte of a file until the process closes the file or ends, however it ends. */
bool file_try_lock(int fd, off_t byte);

/* The pid of another process that has locked BYTE of the file, or 0 if there is none. */
pid_t file_lock_holder(int fd, off_t byte);

/* Makes the folder and its parents. */
int folder_make(struct arena *arena, const char *path, mode_t mode, struct error *err);

/* Makes the new names in a folder durable. */
void folder_sync(const char *path);

/* The sorted names in a folder. After a failure, errno is that of its cause. */
int folder_list(struct arena *arena, const char *path, struct texts *names, struct error *err);

/* Removes a folder with all that is in it, read-only folders too, following no links. It need not
 * exist. */
int folder_remove(const char *path, struct error *err);

#endif
