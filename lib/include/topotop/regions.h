/* SPDX-License-Identifier: MIT */
/*
 * Named, nestable regions of a thread's work, for `topotop stat --by region` and `topotop explain`.
 *
 *     topotop_begin("step");
 *     solve();
 *     topotop_end("step");
 *
 * For C99 and C++11 or later, on x86-64 and arm64. There is nothing to link or to initialise. Markers are
 * safe in any thread, and leave errno alone. Names are cut at 47 bytes.
 * -DTOPOTOP_NO_REGIONS compiles them out. regions.f90 has the same for Fortran.
 */
#ifndef TOPOTOP_REGIONS_H
#define TOPOTOP_REGIONS_H

/*
 * The protocol. Whoever listens holds a read lock on this byte of a file that all processes of a user
 * namespace share. A marker is a wait4() for a pid that cannot exist, with the name in place of the status.
 */
#define TOPOTOP_LISTENER_FILE "/proc/self/ns/user"
#define TOPOTOP_LISTENER_BYTE 0x746f706f
#define TOPOTOP_PID_BEGIN 0x746f7000
#define TOPOTOP_PID_END 0x746f7001
#define TOPOTOP_NAME_SIZE 48

#ifndef TOPOTOP_PROTOCOL_ONLY
#if defined(TOPOTOP_NO_REGIONS) || !defined(__linux__) || !defined(__LP64__)

static inline void topotop_begin(const char *name) {
    (void)name;
}

static inline void topotop_end(const char *name) {
    (void)name;
}

#else

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>

#ifdef __cplusplus
extern "C" {
#define TOPOTOP_NULL nullptr
#else
#define TOPOTOP_NULL NULL
#endif

/* Strict standard modes hide syscall(). The C library's other wrappers would be cancellation points. */
long topotop_syscall(long number, ...) __asm__("syscall");

struct topotop_listener {
    time_t checked;
    int present;
};

/* One for each program or shared library, however many of its files include this one. */
extern struct topotop_listener topotop_listener;
__attribute__((weak, visibility("hidden"))) struct topotop_listener topotop_listener;

__attribute__((noinline, cold, unused)) static void topotop_look_for_listener(time_t now) {
    const long current_directory = -100;
    const long read_only_close_on_exec = 02000000;
    int saved_errno = errno;
    int present = getenv("TOPOTOP_ALWAYS_MARK") != TOPOTOP_NULL;
    long fd = -1;
    struct flock lock;

    memset(&lock, 0, sizeof(lock));
    lock.l_type = F_WRLCK;
    lock.l_start = TOPOTOP_LISTENER_BYTE;
    lock.l_len = 1;
    fd = topotop_syscall(SYS_openat, current_directory, TOPOTOP_LISTENER_FILE, read_only_close_on_exec);
    if (fd >= 0) {
        present |= topotop_syscall(SYS_fcntl, fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
        topotop_syscall(SYS_close, fd);
    }
    __atomic_store_n(&topotop_listener.present, present, __ATOMIC_RELAXED);
    __atomic_store_n(&topotop_listener.checked, now, __ATOMIC_RELEASE);
    errno = saved_errno;
}

__attribute__((noinline, unused)) static void topotop_send_marker(long pid, const char *name) {
    const long no_hang = 1;
    int saved_errno = errno;
    char padded[TOPOTOP_NAME_SIZE] = "";

    /* The kernel side cannot fault a page in, so it gets a copy that has just been written. */
    for (size_t i = 0; name && i < sizeof(padded) - 1 && name[i]; i++)
        padded[i] = name[i];
    topotop_syscall(SYS_wait4, pid, padded, no_hang, 0L);
    errno = saved_errno;
}

static inline void topotop_begin(const char *name) {
    time_t now = time(TOPOTOP_NULL);

    if (__builtin_expect(now != __atomic_load_n(&topotop_listener.checked, __ATOMIC_ACQUIRE), 0))
        topotop_look_for_listener(now);
    if (__builtin_expect(__atomic_load_n(&topotop_listener.present, __ATOMIC_RELAXED), 0))
        topotop_send_marker(TOPOTOP_PID_BEGIN, name);
}

/* Ends the thread's innermost region of this name, and any that were left open inside it. */
static inline void topotop_end(const char *name) {
    if (__builtin_expect(__atomic_load_n(&topotop_listener.present, __ATOMIC_RELAXED), 0))
        topotop_send_marker(TOPOTOP_PID_END, name);
}

#ifdef __cplusplus
}
#endif
#endif

#ifdef __cplusplus
namespace topotop {

/* A region that ends with its scope, also by an exception. The name must outlive it. */
class region {
  public:
    explicit region(const char *name) : name_(name) {
        topotop_begin(name_);
    }
    ~region() {
        topotop_end(name_);
    }
    region(const region &) = delete;
    region &operator=(const region &) = delete;

  private:
    const char *name_;
};

} // namespace topotop
#endif
#endif
#endif
