#include "lib/base/file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>

#include "lib/base/cleanup.h"

int file_read(char *out, size_t size, const char *path_format, ...) {
    char path[PATH_MAX];
    va_list arguments;

    va_start(arguments, path_format);
    int length = vsnprintf(path, sizeof(path), path_format, arguments);
    va_end(arguments);
    if (length < 0 || length >= PATH_MAX)
        return -ENAMETOOLONG;

    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return -errno;
    size_t used = 0;
    for (ssize_t got; (got = read(fd, out + used, size - used)) != 0;) {
        if (got < 0)
            return -errno;
        used += (size_t)got;
        if (used == size)
            return -EFBIG;
    }
    if (used > 0 && out[used - 1] == '\n')
        used--;
    out[used] = '\0';
    return 0;
}

int text_field_u64(const char *text, const char *key, uint64_t *ret) {
    size_t length = strlen(key);

    for (const char *found = text; (found = strstr(found, key)); found += length) {
        const char *number = found + length + strspn(found + length, ": \t");
        if ((found == text || found[-1] == '\n') && number > found + length &&
            isdigit((unsigned char)*number)) {
            *ret = strtoull(number, NULL, 10);
            return 0;
        }
    }
    return -ENOENT;
}
