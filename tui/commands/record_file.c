#include "tui/commands/record_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "tui/source/launch.h"

static int refuse_existing(const char *path) {
    return log_error(-EEXIST, "%s exists; choose another name, or overwrite it with --force", path);
}

static bool is_replayed(const struct stat *output, const char *replay) {
    struct stat input;

    if (!replay || (strcmp(replay, "-") == 0 ? fstat(STDIN_FILENO, &input) : stat(replay, &input)) < 0)
        return false;
    return input.st_dev == output->st_dev && input.st_ino == output->st_ino;
}

/* Pipes and devices such as /dev/null lose nothing by being written to. */
static bool holds_data(const struct stat *status) {
    return S_ISBLK(status->st_mode) || (S_ISREG(status->st_mode) && status->st_size > 0);
}

static int take_stdout(struct record_file *file) {
    if (isatty(STDOUT_FILENO))
        return log_error(ERROR_USAGE,
                         "a recording is binary; send it to a file or a pipe, not to the terminal");
    /* The command's own output must not get into the recording. */
    file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (file->fd < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return log_errno(-errno, "cannot write to stdout");
    return 0;
}

int record_file_prepare(struct record_file *file, const struct options *options) {
    struct stat status;

    if (!options->record.path)
        return log_error(ERROR_USAGE, "record needs -o FILE");
    int r = launch_expand_path(options->record.path, &file->path);
    if (r < 0)
        return r;
    const char *path = file->path;
    bool to_stdout = strcmp(path, "-") == 0;
    bool exists = (to_stdout ? fstat(STDOUT_FILENO, &status) : stat(path, &status)) == 0;
    file->label = to_stdout ? "stdout" : path;
    if (exists && holds_data(&status) && is_replayed(&status, options->source.replay))
        return log_error(ERROR_USAGE, "%s is the recording that is being read; write to another file",
                         file->label);
    if (to_stdout && exists && S_ISREG(status.st_mode) && status.st_size > 0)
        return log_error(ERROR_USAGE,
                         "stdout is a file that holds data, and a recording cannot be appended to it");
    if (to_stdout)
        return take_stdout(file);
    return exists && holds_data(&status) && !options->record.force ? refuse_existing(path) : 0;
}

int record_file_open(struct record_file *file, const struct options *options) {
    const char *path = file->path;
    struct stat status;

    if (file->fd >= 0)
        return 0;
    file->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    file->created = file->fd >= 0;
    /* O_CREAT again, for the kernel's protection of others' files in shared folders. */
    if (file->fd < 0 && errno == EEXIST)
        file->fd = open(path, O_WRONLY | O_CREAT | O_NOCTTY | O_CLOEXEC, 0666);
    if (file->fd < 0 || fstat(file->fd, &status) < 0)
        return log_errno(-errno, "cannot write to %s", path);
    /* Ranks start together, so each may have found the file empty. Not all file systems have locks. */
    if (S_ISREG(status.st_mode) && flock(file->fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
        file->created = false;
        return log_error(
            -EBUSY, "%s is being recorded to; to give each rank its own file, put %%r in the name", path);
    }
    if (holds_data(&status) && !options->record.force)
        return refuse_existing(path);
    return S_ISREG(status.st_mode) && status.st_size > 0 && ftruncate(file->fd, 0) < 0
               ? log_errno(-errno, "cannot write to %s", path)
               : 0;
}

int record_file_close(struct record_file *file) {
    return file->fd >= 0 && close(take_fd(&file->fd)) < 0
               ? log_errno(-errno, "cannot write to %s", file->label)
               : 0;
}

void record_file_discard(struct record_file *file) {
    closep(&file->fd);
    if (file->created)
        unlink(file->label);
}
