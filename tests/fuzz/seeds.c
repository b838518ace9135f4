/* Usage: fuzz-seeds RECORDING DIR. Turns a recording into first inputs for the targets that take records. */
#include <fcntl.h>

#include "lib/base/time.h"
#include "lib/store/protocol.h"
#include "tests/fuzz/support.h"

static FILE *create(const char *directory, const char *target, size_t number) {
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/%s/seed-%zu", directory, target, number);
    FILE *file = fopen(path, "we");
    require(file, path);
    return file;
}

static FILE *create_stream(const char *directory, const char *target) {
    FILE *file = create(directory, target, 0);

    fwrite(&(struct damage_plan){ 0 }, sizeof(struct damage_plan), 1, file);
    return file;
}

static void write_chunks(struct stream_reader *reader, FILE *out, const char *directory) {
    static size_t frames;

    for (struct record record; stream_reader_next(reader, &record) > 0;) {
        struct chunk chunk = { (uint16_t)record.type, (uint16_t)record.size,
                               (uint32_t)(record.time_ns / NS_PER_MS) };

        require(chunk.size == record.size, "the recording's records are small");
        fwrite(&chunk, sizeof(chunk), 1, out);
        fwrite(record.data, 1, record.size, out);
        if (record.type == RECORD_FRAME || record.type == RECORD_TRACE) {
            AUTO_FCLOSE FILE *payload = create(directory, "frame", frames++);
            fwrite(record.data, 1, record.size, payload);
        }
    }
}

int main(int argc, char **argv) {
    static const struct request requests[] = {
        { .kind = REQUEST_CUT },
        { .kind = REQUEST_TAG, .pid = 1 },
        { .kind = REQUEST_HISTORY,
          .since = { TIME_BEFORE_NOW, NS_PER_S },
          .until = { TIME_WALL, 1 },
          .duration_ns = 1 },
    };
    CLEANUP(stream_reader_freep) struct stream_reader *reader = NULL;
    CLEANUP(table_release) struct table bytes = ARRAY_OF(char);

    require(argc == 3 && stream_reader_new(RECORD_MAX, &reader) >= 0, "there are two arguments");
    AUTO_CLOSE int fd = open(argv[1], O_RDONLY | O_CLOEXEC);
    require(fd >= 0, argv[1]);
    AUTO_FCLOSE FILE *recording = create_stream(argv[2], "recording");
    while (stream_reader_fill(reader, fd) > 0)
        write_chunks(reader, recording, argv[2]);

    for (size_t i = 0; i < ARRAY_SIZE(requests); i++)
        require(request_encode(&requests[i], &bytes) >= 0, "there is memory");
    require(stream_reader_load(reader, bytes.rows, bytes.count) >= 0, "there is memory");
    AUTO_FCLOSE FILE *conversation = create_stream(argv[2], "request");
    write_chunks(reader, conversation, argv[2]);
    return 0;
}
