#include "tui/output/output.h"

#include "lib/base/cleanup.h"
#include "lib/base/log.h"

static int log_write_error(const struct output *output) {
    if (errno == EPIPE)
        return ERROR_OUTPUT_CLOSED;
    return log_errno(errno ? -errno : -EIO, "cannot write to %s", output->path ? output->path : "stdout");
}

int output_open(struct output *output, const char *path) {
    *output = (struct output){ .stream = path ? fopen(path, "we") : stdout, .path = path };
    return output->stream ? 0 : log_write_error(output);
}

int output_flush(struct output *output) {
    return fflush(output->stream) != 0 || ferror(output->stream) ? log_write_error(output) : 0;
}

int output_close(struct output *output) {
    FILE *stream = TAKE(output->stream);
    if (!stream || !output->path)
        return 0;
    bool already_reported = ferror(stream);
    return fclose(stream) != 0 && !already_reported ? log_write_error(output) : 0;
}
