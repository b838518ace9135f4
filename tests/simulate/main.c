/* topotop-simulate: writes a recording of a made-up load. */
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <inttypes.h>
#include <string.h>

#include "lib/base/cpulist.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "lib/store/recording_writer.h"
#include "lib/store/trace_codec.h"
#include "tests/simulate/plant.h"

#define ERROR_USAGE (-EBADRQC)

static const char usage[] =
    "Usage: topotop-simulate --topology XML_OR_SYNTHETIC -d DURATION -o FILE [OPTION]...\n"
    "Write a recording of a made-up load, for tests and benchmarks.\n\n"
    "      --topology TOPOLOGY  an hwloc XML file, or a description such as 'pack:2 l3:1 core:4 pu:2'\n"
    "  -d, --duration DURATION  its length, such as 30s or 1d\n"
    "  -o, --output FILE        where it goes, replacing what is there; - for stdout\n"
    "  -i, --interval DURATION  a frame's length, 10ms or more (1s)\n"
    "      --threads N          how many threads (four to a CPU, 16 at least)\n"
    "      --cgroups N          how many cgroups at most (12)\n"
    "      --name TEXT          what the starved threads and their cgroup are called (api)\n"
    "      --seed N             the same seed gives the same file (0)\n"
    "      --tag KEY=VALUE      a tag, as 'topotop record' takes it\n"
    "      --trace              also write each slice and wakeup\n"
    "      --calm               leave out the solver, and the starved and throttled threads\n"
    "      --plant KIND[=SIZE]  add a busy process 'victim' with this fault; SIZE is from 0 up to 1\n\n"
    "KIND and what its SIZE is (0.3 unless given):\n"
    "  cache-contention  the IPC lost while 'suspect' runs in bursts on another core of its cache\n"
    "  smt-contention    the same, on the other thread of its core\n"
    "  constant-sibling  the same, with a suspect that never rests\n"
    "  phase-change      the IPC lost by its own doing after 20 s, just as the suspect starts\n"
    "  lockstep          the IPC lost because it runs other code during the suspect's bursts\n"
    "  slow-core         the share of a CPU that it uses, on the slowest kind of core (0.98)\n"
    "  remote-memory     the share of its pages on another node (0.8)\n"
    "  steal             the share of its CPU's time that is stolen\n"
    "  wait-jump         the share of the time that it waits from 60 s to 70 s, while 'suspect' runs "
    "elsewhere\n"
    "  fault-jump        the same for its page faults, as a share of 100,000 a second\n"
    "  wait-ramp         the share of the time that it waits after rising evenly for 2 minutes\n"
    "  run-ramp          the same for the share of a CPU that it uses on top of 0.2 (0.6)\n"
    "  nothing           a healthy victim\n";

struct job {
    struct simulation simulation;
    struct plant plant;
    uint64_t duration_ns;
    const char *path;
    bool help;
    struct metadata metadata;
    struct recording_writer *writer;
    struct table bytes;
};

static void job_release(struct job *job) {
    metadata_release(&job->metadata);
    recording_writer_free(job->writer);
    table_release(&job->bytes);
}

static int write_trace(const struct trace *trace, void *context) {
    struct job *job = context;

    table_truncate(&job->bytes, 0);
    int r = trace_encode(trace, &job->bytes);
    return r < 0 ? r : recording_write_records(job->writer, &job->bytes);
}

static int take_count(const char *text, unsigned max, unsigned *ret) {
    uint64_t count = 0;
    if (text_to_u64(text, max, &count) < 0 || count == 0)
        return log_error(ERROR_USAGE, "'%s' is not a number from 1 to %u", text, max);
    *ret = (unsigned)count;
    return 0;
}

static int take_length(const char *text, uint64_t *ret_ns) {
    if (duration_parse(text, ret_ns) < 0 || *ret_ns < 10 * NS_PER_MS)
        return log_error(ERROR_USAGE, "'%s' is not a duration of 10ms or more, such as 2s or 10min", text);
    return 0;
}

static int take_tag(struct table *tags, char *text) {
    char *value = strchr(text, '=');
    if (!value || value == text)
        return log_error(ERROR_USAGE, "'%s' is not of the form KEY=VALUE", text);
    *value++ = '\0';
    int r = pairs_set(tags, text_trim(text), text_trim(value));
    return r < 0 ? log_errno(r, "cannot keep the tag '%s'", text) : 0;
}

static int take_option(struct job *job, int code, char *argument) {
    switch (code) {
    case 'T':
        job->simulation.topology = argument;
        return 0;
    case 'd':
        return take_length(argument, &job->duration_ns);
    case 'i':
        return take_length(argument, &job->simulation.interval_ns);
    case 'o':
        job->path = argument;
        return 0;
    case 'n':
        return take_count(argument, SIMULATED_THREADS_MAX, &job->simulation.threads);
    case 'c':
        return take_count(argument, SIMULATED_CGROUPS_MAX, &job->simulation.cgroups);
    case 'N':
        job->simulation.name = argument;
        return 0;
    case 's':
        if (text_to_u64(argument, UINT64_MAX, &job->simulation.seed) < 0)
            return log_error(ERROR_USAGE, "the seed '%s' is not a whole number", argument);
        return 0;
    case 'g':
        return take_tag(&job->metadata.tags, argument);
    case 't':
        job->simulation.on_trace = write_trace;
        job->simulation.context = job;
        return 0;
    case 'C':
        job->simulation.calm = true;
        return 0;
    case 'p':
        if (job->simulation.plant || plant_parse(argument, &job->plant) < 0)
            return log_error(ERROR_USAGE, "cannot plant '%s': it takes one KIND[=SIZE]; see --help",
                             argument);
        job->simulation.plant = &job->plant;
        return 0;
    case 'h':
        job->help = true;
        return 0;
    default: /* getopt_long() has said why */
        return ERROR_USAGE;
    }
}

static int parse_options(struct job *job, int argc, char **argv) {
    static const struct option options[] = {
        { "topology", required_argument, NULL, 'T' }, { "duration", required_argument, NULL, 'd' },
        { "interval", required_argument, NULL, 'i' }, { "output", required_argument, NULL, 'o' },
        { "threads", required_argument, NULL, 'n' },  { "cgroups", required_argument, NULL, 'c' },
        { "name", required_argument, NULL, 'N' },     { "seed", required_argument, NULL, 's' },
        { "tag", required_argument, NULL, 'g' },      { "trace", no_argument, NULL, 't' },
        { "plant", required_argument, NULL, 'p' },    { "calm", no_argument, NULL, 'C' },
        { "help", no_argument, NULL, 'h' },           { 0 },
    };

    for (int code; (code = getopt_long(argc, argv, "d:i:o:h", options, NULL)) != -1;) {
        int r = take_option(job, code, optarg);
        if (r < 0 || job->help)
            return r;
    }
    if (optind < argc)
        return log_error(ERROR_USAGE, "unexpected argument '%s'; see --help", argv[optind]);
    if (!job->simulation.topology || !job->duration_ns || !job->path)
        return log_error(ERROR_USAGE, "--topology, -d and -o are needed; see --help");
    return 0;
}

static int write_recording(struct job *job, struct simulator *simulator, int fd) {
    CLEANUP(frame_freep) struct frame *frame = NULL;

    int r = frame_new(&frame);
    if (r >= 0)
        r = metadata_describe_epoch(&job->metadata, simulator_epoch(simulator));
    if (r >= 0)
        r = pairs_setf(&job->metadata.entries, "seed", "%" PRIu64, job->simulation.seed);
    if (r >= 0)
        r = recording_writer_new(fd, &job->metadata, simulator_epoch(simulator), &job->writer);
    for (uint64_t done_ns = 0; r >= 0 && done_ns < job->duration_ns; done_ns += frame->covered_ns) {
        r = simulator_next(simulator, job->duration_ns - done_ns, frame);
        if (r >= 0)
            r = recording_write_frame(job->writer, frame);
    }
    return r < 0 ? r : recording_finish(job->writer, NULL);
}

static int run(int argc, char **argv) {
    CLEANUP(job_release) struct job job = { .metadata = METADATA_EMPTY, .bytes = ARRAY_OF(char) };
    CLEANUP(simulator_freep) struct simulator *simulator = NULL;

    int r = parse_options(&job, argc, argv);
    if (r < 0)
        return r;
    if (job.help)
        return fputs(usage, stdout) < 0 ? -EIO : 0;
    r = simulator_new(&job.simulation, &simulator);
    if (r == -ENOMEM)
        return log_errno(r, "cannot simulate");
    if (r == -ENODEV)
        return log_error(ERROR_USAGE, "this topology lacks the cores, caches or nodes for that plant");
    if (r < 0)
        return log_error(
            ERROR_USAGE,
            "'%s' is neither hwloc XML of version 2 nor a description such as 'pack:2 core:4 pu:2', "
            "of at most %d CPUs",
            job.simulation.topology, CPUS_MAX);

    AUTO_CLOSE int fd = strcmp(job.path, "-") == 0
                            ? dup(STDOUT_FILENO)
                            : open(job.path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    r = fd < 0 ? -errno : write_recording(&job, simulator, fd);
    return r < 0 ? log_errno(r, "cannot write %s", job.path) : 0;
}

int main(int argc, char **argv) {
    int r = run(argc, argv);
    return r == ERROR_USAGE ? 2 : r < 0;
}
