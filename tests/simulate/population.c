#include "tests/simulate/population.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "tests/simulate/random.h"

enum {
    THREADS_PER_PROCESS = 4,
    PLANTED_MAX = 2,
    FIRST_TID = 1000,
    TID_LIMIT = 1 << 22,
};

/* By role. The services share all further cgroups. */
static const struct program {
    const char *command;
    const char *cgroup;
    uint64_t uid;
    double appetite;
    double ipc;
    double miss_ratio;
} programs[] = {
    [ROLE_STARVED] = { "api", "/system.slice/api.service", 33, 0.2, 1.1, 0.12 },
    [ROLE_HOG] = { "xz", "/batch.slice/compress.service", 1001, 1, 1.6, 0.3 },
    [ROLE_THROTTLED] = { "report", "/system.slice/report.service", 0, 0.2, 1.4, 0.08 },
    [ROLE_SOLVER] = { "solver", "/system.slice/slurmstepd.scope/job_4711", 1000, 0.96, 2.4, 0.05 },
};

static const char *const services[] = {
    "nginx", "postgres", "redis", "java", "envoy", "node", "etcd", "sshd"
};

struct cgroup_path {
    char text[96];
};

static void name_cgroup(unsigned cgroup, struct cgroup_path *path) {
    unsigned service = cgroup - ROLE_SERVICE;

    if (cgroup < ROLE_SERVICE)
        snprintf(path->text, sizeof(path->text), "%s", programs[cgroup].cgroup);
    else if (service < ARRAY_SIZE(services))
        snprintf(path->text, sizeof(path->text), "/system.slice/%s.service", services[service]);
    else
        snprintf(path->text, sizeof(path->text), "/kubepods.slice/kubepods-pod%u.slice/%s.scope", service,
                 services[service % ARRAY_SIZE(services)]);
}

static unsigned solver_places(const struct population *population) {
    return population->place_count / 2;
}

static unsigned service_places(const struct population *population) {
    return population->place_count - solver_places(population) - population->place_count / 8;
}

static uint64_t new_tid(struct population *population, struct task *task) {
    task->identity.serial = ++population->next_tid;
    /* Like the kernel's they wrap, though not onto those of the lasting threads. */
    uint64_t lasting = FIRST_TID + population->task_count + 1;
    uint64_t tid = FIRST_TID + task->identity.serial;
    return task->identity.tid = tid < TID_LIMIT ? tid : lasting + tid % (TID_LIMIT - lasting);
}

/* `leader` is the first thread of its process, or NULL if this is. */
static void name_task(struct population *population, struct task *task, const char *command,
                      const struct task *leader) {
    uint64_t tid = new_tid(population, task);

    task->identity.pid = leader ? leader->identity.pid : tid;
    snprintf(task->command, sizeof(task->command), "%s", command);
    if (leader)
        snprintf(task->name, sizeof(task->name), "%.10s-%u", command,
                 (unsigned)(task - leader) % THREADS_PER_PROCESS);
    else
        snprintf(task->name, sizeof(task->name), "%s", command);
}

/* Adds up to `count` threads of one program, on places `stride` apart. Returns the next free task. */
static struct task *add_program(struct population *population, struct task *task, enum role role,
                                unsigned count, unsigned first_place, unsigned stride) {
    const struct program *program = &programs[role];

    count = MIN(count, (unsigned)(population->tasks + population->task_count - task));
    for (unsigned i = 0; i < count; i++, task++) {
        /* The solver's last quarter has less to do, and is bound by memory. */
        bool lags = role == ROLE_SOLVER && i >= count - count / 4;
        *task = (struct task){
            .role = role,
            .identity.uid = program->uid,
            .cgroup = MIN(role, population->cgroup_count - 1),
            .place = first_place + i * stride,
            .appetite = program->appetite * (lags ? 0.8 : 1),
            .ipc = program->ipc * (lags ? 0.3 : 1),
            .miss_ratio = program->miss_ratio * (lags ? 10 : 1),
        };
        name_task(population, task, program->command,
                  i % THREADS_PER_PROCESS ? task - i % THREADS_PER_PROCESS : NULL);
    }
    return task;
}

static void add_services(struct population *population, struct task *first) {
    unsigned count = (unsigned)(population->tasks + population->task_count - first);
    unsigned shared = MIN(ROLE_SERVICE, population->cgroup_count - 1);
    uint64_t *random = population->random;

    for (unsigned i = 0; i < count; i++) {
        struct task *task = first + i;
        unsigned rank = i % THREADS_PER_PROCESS;
        unsigned service = i / THREADS_PER_PROCESS % (population->cgroup_count - shared);
        /* Every fifth is a background thread, which may be anywhere. */
        bool background = i % 5 == 4;
        double mean = fmin(0.25, (background ? 0.02 : 0.45) * service_places(population) / count);
        *task = (struct task){
            .role = i % 20 == 19 ? ROLE_SCRIPT : ROLE_SERVICE,
            .identity.uid = 100 + service % ARRAY_SIZE(services),
            .cgroup = shared + service,
            .place = background ? (unsigned)random_below(random, population->place_count)
                                : solver_places(population) + i % service_places(population),
            .appetite = mean * 3 * pow(random_between(random, 0.1, 1), 2),
            .ipc = random_between(random, 0.6, 1.5),
            .miss_ratio = random_between(random, 0.05, 0.25),
        };
        if (task->role == ROLE_SCRIPT)
            name_task(population, task, "sh", NULL);
        else
            name_task(population, task, services[service % ARRAY_SIZE(services)], rank ? task - rank : NULL);
    }
}

int population_create(struct population *population, const struct simulation *simulation,
                      unsigned place_count, uint64_t *random) {
    *population = (struct population){
        .task_count = simulation->threads ? simulation->threads : MAX(16, 4 * place_count),
        .place_count = place_count,
        .cgroup_count = simulation->cgroups ? simulation->cgroups : ROLE_SERVICE + ARRAY_SIZE(services),
        .calm = simulation->calm,
    };
    population->random = random;
    population->tasks = calloc(population->task_count + PLANTED_MAX, sizeof(*population->tasks));
    population->queues = calloc(place_count, sizeof(void *));
    population->paths = calloc(population->cgroup_count, sizeof(*population->paths));
    if (!population->tasks || !population->queues || !population->paths)
        return -ENOMEM;
    for (unsigned i = 0; i < population->cgroup_count; i++)
        name_cgroup(i, &population->paths[i]);

    unsigned first = solver_places(population);
    unsigned contested = howmany(service_places(population), 16);
    struct task *task = add_program(population, population->tasks, ROLE_STARVED, contested, first, 16);
    task = add_program(population, task, ROLE_HOG, contested, first, 16);
    task = add_program(population, task, ROLE_THROTTLED, 1, first + service_places(population) - 1, 0);
    add_services(population, add_program(population, task, ROLE_SOLVER, first, 0, 1));
    for (task = population->tasks; task < population->tasks + population->task_count; task++) {
        if (task->role == ROLE_STARVED && simulation->name) {
            snprintf(task->name, sizeof(task->name), "%s", simulation->name);
            snprintf(task->command, sizeof(task->command), "%s", simulation->name);
            snprintf(population->paths[task->cgroup].text, sizeof(population->paths->text), "/%s",
                     simulation->name);
        }
        task->references = USUAL_REFERENCES;
        task->last_place = task->place;
        task->cgroup_path = population->paths[task->cgroup].text;
    }
    return 0;
}

struct task *population_add(struct population *population, const char *command, const char *cgroup_path,
                            unsigned place) {
    struct task *task = &population->tasks[population->task_count++];

    *task = (struct task){ .role = ROLE_PLANTED,
                           .identity.uid = 1002,
                           .cgroup_path = cgroup_path,
                           .place = place,
                           .last_place = place };
    name_task(population, task, command, NULL);
    return task;
}

void population_release(struct population *population) {
    free(population->tasks);
    free(population->queues);
    free(population->paths);
}

/* Mostly to a neighbour, as the kernel prefers a shared cache. */
static void wander(struct population *population, struct task *task) {
    unsigned first = solver_places(population);
    unsigned count = service_places(population);

    if (task->place < first || task->place >= first + count || random_share(population->random) > 0.15)
        return;
    unsigned far = (unsigned)random_below(population->random, count);
    unsigned near = (task->place - first) ^ (1 + (unsigned)random_below(population->random, 3));
    task->place = first + (near < count && random_share(population->random) < 0.75 ? near : far);
}

static double tide(const struct task *task, double elapsed_s) {
    switch (task->role) {
    case ROLE_HOG:
        return fmod(elapsed_s, 60) < 40;
    case ROLE_SOLVER: /* it stops computing to exchange its results */
        return fmod(elapsed_s, 25) < 21 ? 1 : 0.3;
    case ROLE_SERVICE:
        return 1 + 0.4 * sin(elapsed_s / 15 + task->cgroup) + 0.3 * sin(elapsed_s * 2 * M_PI / 86400);
    default:
        return 1;
    }
}

void population_advance(struct population *population, double elapsed_s, uint64_t now_ns) {
    memset(population->queues, 0, population->place_count * sizeof(void *));
    for (struct task *task = population->tasks; task < population->tasks + population->task_count; task++) {
        if (task->role == ROLE_SERVICE)
            wander(population, task);
        if (task->role == ROLE_SCRIPT) {
            task->identity.pid = new_tid(population, task);
            task->identity.process_start_ns = now_ns;
        }
        double noise = task->role == ROLE_SERVICE ? 0.3 : 0.02;
        task->demand =
            task->appetite * tide(task, elapsed_s) * random_between(population->random, 1 - noise, 1 + noise);
        if (population->calm && task->role < ROLE_SERVICE)
            task->demand = 0;
        if (task->demand > 0) {
            task->next = population->queues[task->place];
            population->queues[task->place] = task;
        }
    }
}

int task_describe(const struct task *task, struct names *names, struct thread_row *ret,
                  name_ref *ret_cgroup) {
    *ret = task->identity;
    if (names_add(names, task->name, &ret->name) < 0 || names_add(names, task->command, &ret->command) < 0)
        return -ENOMEM;
    return names_add(names, task->cgroup_path, ret_cgroup);
}
