#include "lib/topology/topology.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <zlib.h>

#include "lib/base/cpulist.h"
#include "lib/base/file.h"

enum {
    XML_PATIENCE_S = 60,
    NODES_MAX = 8192, /* Linux numbers at most 1024 */
};

struct topology {
    hwloc_topology_t hwloc;
    char *xml;
    unsigned cpu_limit;
    int32_t *node_numbers;
    struct cpu_place {
        hwloc_obj_t pu;
        hwloc_obj_t node;
        hwloc_obj_t llc;
        int kind;
    } * cpus;
};

static int topology_new(struct topology **ret) {
    CLEANUP(topology_freep) struct topology *topology = calloc(1, sizeof(*topology));
    if (!topology || hwloc_topology_init(&topology->hwloc) < 0)
        return -ENOMEM;
    /* Our own cpuset must not hide the CPUs that others run on. */
    hwloc_topology_set_flags(topology->hwloc, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED |
                                                  HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
    *ret = TAKE(topology);
    return 0;
}

void topology_free(struct topology *topology) {
    if (!topology)
        return;
    if (topology->xml)
        hwloc_free_xmlbuffer(topology->hwloc, topology->xml);
    if (topology->hwloc)
        hwloc_topology_destroy(topology->hwloc);
    free(topology->node_numbers);
    free(topology->cpus);
    free(topology);
}

static hwloc_obj_t last_level_cache(hwloc_topology_t hwloc, hwloc_obj_t pu) {
    hwloc_obj_t cache = NULL;
    for (hwloc_obj_t object = pu; object; object = object->parent)
        if (hwloc_obj_type_is_dcache(object->type))
            cache = object;
    return cache ? cache : hwloc_get_ancestor_obj_by_type(hwloc, HWLOC_OBJ_PACKAGE, pu);
}

/* The best guess without the kernel's word: the first node of the closest ancestor that has any. */
static hwloc_obj_t nearest_node(hwloc_obj_t object) {
    while (object && object->memory_arity == 0)
        object = object->parent;
    while (object && object->type != HWLOC_OBJ_NUMANODE)
        object = object->memory_first_child;
    return object;
}

static void set_home_node(struct topology *topology, unsigned cpu, hwloc_obj_t node) {
    if (cpu < topology->cpu_limit && node) {
        topology->cpus[cpu].node = node;
        topology->node_numbers[cpu] = (int32_t)node->os_index;
    }
}

static int kind_of(hwloc_topology_t hwloc, hwloc_obj_t pu) {
    if (hwloc_cpukinds_get_nr(hwloc, 0) <= 1)
        return 0;
    return hwloc_cpukinds_get_by_cpuset(hwloc, pu->cpuset, 0);
}

/* A node without a number gets the largest, and every set of nodes then takes half a gigabyte. */
static bool has_wild_node(hwloc_topology_t hwloc) {
    for (hwloc_obj_t node = NULL; (node = hwloc_get_next_obj_by_type(hwloc, HWLOC_OBJ_NUMANODE, node));)
        if (node->os_index >= NODES_MAX)
            return true;
    return false;
}

static int load(struct topology *topology) {
    int xml_size = 0;

    if (hwloc_topology_load(topology->hwloc) < 0)
        return -EINVAL;
    int last = hwloc_bitmap_last(hwloc_topology_get_complete_cpuset(topology->hwloc));
    if (last < 0 || last >= CPUS_MAX || has_wild_node(topology->hwloc))
        return -ERANGE;
    topology->cpu_limit = (unsigned)last + 1;
    topology->cpus = calloc(topology->cpu_limit, sizeof(*topology->cpus));
    topology->node_numbers = calloc(topology->cpu_limit, sizeof(*topology->node_numbers));
    if (!topology->cpus || !topology->node_numbers ||
        hwloc_topology_export_xmlbuffer(topology->hwloc, &topology->xml, &xml_size, 0) < 0)
        return -ENOMEM;

    memset(topology->node_numbers, -1, topology->cpu_limit * sizeof(*topology->node_numbers));
    for (hwloc_obj_t pu = NULL; (pu = hwloc_get_next_obj_by_type(topology->hwloc, HWLOC_OBJ_PU, pu));) {
        if (pu->os_index >= topology->cpu_limit)
            return -EINVAL;
        topology->cpus[pu->os_index] = (struct cpu_place){
            .pu = pu,
            .llc = last_level_cache(topology->hwloc, pu),
            .kind = kind_of(topology->hwloc, pu),
        };
        set_home_node(topology, pu->os_index, nearest_node(pu));
    }
    return 0;
}

/* hwloc gives a node without CPUs the cpuset of those near it, so only the kernel knows a CPU's home. */
static void ask_kernel_for_home_nodes(struct topology *topology) {
    for (hwloc_obj_t node = NULL;
         (node = hwloc_get_next_obj_by_type(topology->hwloc, HWLOC_OBJ_NUMANODE, node));) {
        char path[64];
        struct cpulist cpus = { 0 };
        (void)snprintf(path, sizeof(path), "/sys/devices/system/node/node%u/cpulist", node->os_index);
        if (cpulist_read(&cpus, path) < 0)
            continue;
        CPULIST_FOREACH(cpu, &cpus)
            set_home_node(topology, cpu, node);
    }
}

int topology_load_host(struct topology **ret) {
    CLEANUP(topology_freep) struct topology *topology = NULL;
    int r = topology_new(&topology);
    if (r >= 0)
        r = load(topology);
    if (r < 0)
        return r;
    if (!hwloc_topology_is_thissystem(topology->hwloc))
        return -EREMOTE;
    ask_kernel_for_home_nodes(topology);
    *ret = TAKE(topology);
    return 0;
}

int topology_load_description(const char *file_or_synthetic, struct topology **ret) {
    CLEANUP(topology_freep) struct topology *topology = NULL;
    int r = topology_new(&topology);
    if (r < 0)
        return r;
    if (access(file_or_synthetic, F_OK) == 0)
        r = hwloc_topology_set_xml(topology->hwloc, file_or_synthetic);
    else
        r = hwloc_topology_set_synthetic(topology->hwloc, file_or_synthetic);
    r = r < 0 ? -EINVAL : load(topology);
    if (r >= 0)
        *ret = TAKE(topology);
    return r;
}

static int load_xml(struct topology *topology, const char *xml) {
    return hwloc_topology_set_xmlbuffer(topology->hwloc, xml, (int)strlen(xml) + 1) < 0 ? -EINVAL
                                                                                        : load(topology);
}

static _Noreturn void give_up(int signal_number) {
    _exit(signal_number);
}

/* A wrong number in a short text can ask for gigabytes. Real machines need a small part of this. */
static void limit_growth(size_t xml_size) {
    const rlim_t allowance = ((rlim_t)256 << 20) + 100 * (rlim_t)xml_size;
    char pages[128];

    if (file_read(pages, sizeof(pages), "/proc/self/statm") < 0)
        return;
    rlim_t limit = strtoul(pages, NULL, 10) * (rlim_t)getpagesize() + allowance;
    (void)setrlimit(RLIMIT_AS, &(struct rlimit){ limit, limit });
}

/* hwloc trusts its XML, and crashes on some that is well-formed. So a child tries first. */
static int try_xml(struct topology *topology, const char *xml) {
    static const int fatal[] = { SIGSEGV, SIGABRT, SIGBUS, SIGFPE, SIGALRM };
    static _Thread_local uLong last_passed; /* a stream's epochs nearly always share their machine */
    uLong checksum = crc32_z(0, (const Bytef *)xml, strlen(xml));
    if (checksum == last_passed)
        return 0;

    int *verdict = mmap(NULL, sizeof(*verdict), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (verdict == MAP_FAILED)
        return -ENOMEM;

    *verdict = -EINVAL;
    pid_t child = fork();
    if (child == 0) {
        for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
            signal(fatal[i], give_up);
        close(STDERR_FILENO);
        alarm(XML_PATIENCE_S);
        limit_growth(strlen(xml));
        *verdict = load_xml(topology, xml);
        _exit(0);
    }
    /* Without room for a process, a monitor is needed all the more. */
    if (child > 0)
        (void)TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    int r = child > 0 ? *verdict : 0;
    munmap(verdict, sizeof(*verdict));
    if (r >= 0)
        last_passed = checksum;
    return r;
}

int topology_load_xml(const char *xml, const int32_t *nodes, size_t node_count, struct topology **ret) {
    CLEANUP(topology_freep) struct topology *topology = NULL;
    int r = topology_new(&topology);
    if (r >= 0)
        r = try_xml(topology, xml);
    if (r >= 0)
        r = load_xml(topology, xml);
    if (r < 0)
        return r;
    for (unsigned cpu = 0; cpu < MIN(node_count, topology->cpu_limit); cpu++)
        if (nodes[cpu] >= 0)
            set_home_node(topology, cpu,
                          hwloc_get_numanode_obj_by_os_index(topology->hwloc, (unsigned)nodes[cpu]));
    *ret = TAKE(topology);
    return 0;
}

hwloc_topology_t topology_hwloc(const struct topology *topology) {
    return topology->hwloc;
}

const char *topology_xml(const struct topology *topology) {
    return topology->xml;
}

unsigned topology_cpu_limit(const struct topology *topology) {
    return topology->cpu_limit;
}

bool topology_has_cpu(const struct topology *topology, uint64_t cpu) {
    return cpu < topology->cpu_limit && topology->cpus[cpu].pu;
}

const int32_t *topology_cpu_nodes(const struct topology *topology) {
    return topology->node_numbers;
}

/* The outermost depth that holds this type. */
static int depth_of(const struct topology *topology, hwloc_obj_type_t type) {
    int depth = hwloc_get_type_depth(topology->hwloc, type);
    if (depth == HWLOC_TYPE_DEPTH_MULTIPLE)
        for (depth = 0; hwloc_get_depth_type(topology->hwloc, depth) != type;)
            depth++;
    return depth;
}

hwloc_obj_t topology_object_of(const struct topology *topology, hwloc_obj_type_t type, uint64_t cpu) {
    if (!topology_has_cpu(topology, cpu))
        return NULL;
    if (type == HWLOC_OBJ_NUMANODE)
        return topology->cpus[cpu].node;
    int depth = depth_of(topology, type);
    hwloc_obj_t object = topology->cpus[cpu].pu;
    while (object && object->depth != depth)
        object = object->parent;
    return object;
}

unsigned topology_count(const struct topology *topology, hwloc_obj_type_t type) {
    return hwloc_get_nbobjs_by_depth(topology->hwloc, depth_of(topology, type));
}

hwloc_obj_t topology_object(const struct topology *topology, hwloc_obj_type_t type, unsigned index) {
    return hwloc_get_obj_by_depth(topology->hwloc, depth_of(topology, type), index);
}

unsigned topology_number(const struct hwloc_obj *object) {
    bool by_kernel = object->type == HWLOC_OBJ_PU || object->type == HWLOC_OBJ_NUMANODE;
    return by_kernel ? object->os_index : object->logical_index;
}

hwloc_obj_t topology_numbered(const struct topology *topology, hwloc_obj_type_t type, uint64_t number) {
    bool by_kernel = type == HWLOC_OBJ_PU || type == HWLOC_OBJ_NUMANODE;
    return by_kernel ? topology_anchored(topology, type, number)
                     : topology_object(topology, type, (unsigned)number);
}

uint64_t topology_anchor(const struct hwloc_obj *object) {
    return object->type == HWLOC_OBJ_NUMANODE ? object->os_index
                                              : (uint64_t)hwloc_bitmap_first(object->cpuset);
}

hwloc_obj_t topology_anchored(const struct topology *topology, hwloc_obj_type_t type, uint64_t anchor) {
    if (type == HWLOC_OBJ_NUMANODE)
        return hwloc_get_numanode_obj_by_os_index(topology->hwloc, (unsigned)anchor);
    return topology_object_of(topology, type, anchor);
}

int topology_kind_of(const struct topology *topology, uint64_t cpu) {
    return topology_has_cpu(topology, cpu) ? topology->cpus[cpu].kind : -1;
}

unsigned topology_kind_count(const struct topology *topology) {
    return (unsigned)MAX(1, hwloc_cpukinds_get_nr(topology->hwloc, 0));
}

bool topology_same_core(const struct topology *topology, uint64_t a, uint64_t b) {
    hwloc_obj_t core = topology_object_of(topology, HWLOC_OBJ_CORE, a);
    return core && core == topology_object_of(topology, HWLOC_OBJ_CORE, b);
}

bool topology_same_llc(const struct topology *topology, uint64_t a, uint64_t b) {
    return topology_has_cpu(topology, a) && topology_has_cpu(topology, b) &&
           topology->cpus[a].llc == topology->cpus[b].llc;
}

bool topology_same_node(const struct topology *topology, uint64_t a, uint64_t b) {
    return topology_has_cpu(topology, a) && topology_has_cpu(topology, b) &&
           topology->cpus[a].node == topology->cpus[b].node;
}
