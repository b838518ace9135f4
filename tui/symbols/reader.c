#include "tui/symbols/reader.h"

#include "tui/symbols/lines.h"
#include "tui/symbols/symbols.h"

enum {
    BINARIES_MAX = 4096,
    WITH_LINES_MAX = 64, /* each keeps a file open */
};

struct binary {
    uint64_t path; /* both in cache.names */
    uint64_t build_id;
    uint64_t modified_ns;
    struct symbols symbols;
    bool has_tried_lines;
    struct lines *lines;
};

static struct {
    struct names names;
    struct table binaries;
    size_t with_lines;
} cache;

static void forget_lines(void) {
    TABLE_FOREACH(struct binary, binary, &cache.binaries) {
        binary->has_tried_lines &= !binary->lines;
        lines_free(TAKE(binary->lines));
    }
    cache.with_lines = 0;
}

void symbol_reader_forget(void) {
    forget_lines();
    TABLE_FOREACH(struct binary, binary, &cache.binaries)
        symbols_release(&binary->symbols);
    table_release(&cache.binaries);
    names_release(&cache.names);
    cache.binaries = TABLE_OF(struct binary, symbols);
    cache.names = names_empty();
}

static void read_symbols(struct binary *binary, const struct address *address) {
    CLEANUP(elf_file_close) struct elf_file file = { 0 };

    binary->symbols = symbols_empty();
    if (binary_open(address, &file))
        symbols_read(&binary->symbols, &file);
}

/* The binary that holds the address, and the address in its own terms; or NULL. */
static struct binary *find(const struct address *address, uint64_t *ret_address) {
    struct binary key = { .modified_ns = address->modified_ns };

    if (cache.binaries.row_size == 0 || cache.binaries.count > BINARIES_MAX)
        symbol_reader_forget();
    if (names_add(&cache.names, address->binary, &key.path) < 0 ||
        names_add(&cache.names, address->build_id, &key.build_id) < 0)
        return NULL;
    size_t known = cache.binaries.count;
    struct binary *binary = table_upsert(&cache.binaries, &key);
    if (binary && cache.binaries.count > known)
        read_symbols(binary, address);
    return binary && symbols_address(&binary->symbols, address->offset, ret_address) ? binary : NULL;
}

static const char *find_function(const struct address *address) {
    uint64_t within = 0;
    struct binary *binary = find(address, &within);

    return binary ? symbols_function(&binary->symbols, within) : NULL;
}

static void read_lines(struct binary *binary, const struct address *address) {
    CLEANUP(elf_file_close) struct elf_file file = { 0 };

    if (cache.with_lines == WITH_LINES_MAX)
        forget_lines();
    binary->has_tried_lines = true;
    binary->lines = binary_open(address, &file) ? lines_new(&file) : NULL;
    cache.with_lines += binary->lines != NULL;
}

static const char *find_source(const struct address *address, unsigned *ret_line) {
    uint64_t within = 0;
    struct binary *binary = find(address, &within);

    if (binary && !binary->has_tried_lines)
        read_lines(binary, address);
    return binary && binary->lines ? lines_find(binary->lines, within, ret_line) : NULL;
}

const struct code_reader symbol_reader = { find_function, find_source };
