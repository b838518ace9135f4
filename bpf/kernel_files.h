/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The kernel fields that lead from an address to a file and its path. */
#pragma once

#include <linux/types.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct qstr {
    const unsigned char *name;
};

struct dentry {
    struct dentry *d_parent;
    struct qstr d_name;
};

struct vfsmount {
    struct dentry *mnt_root;
};

struct mount {
    struct mount *mnt_parent;
    struct dentry *mnt_mountpoint;
    struct vfsmount mnt;
};

struct path {
    struct vfsmount *mnt;
    struct dentry *dentry;
};

struct timespec64 {
    __s64 tv_sec;
    long tv_nsec;
};

struct inode {
    unsigned long i_ino;
    __s64 i_mtime_sec;
    __u32 i_mtime_nsec;
};

/* Before Linux 6.7, and from then until 6.11. */
struct inode___open_time {
    struct timespec64 i_mtime;
};

struct inode___hidden_time {
    struct timespec64 __i_mtime;
};

struct file {
    struct path f_path;
    struct inode *f_inode;
};

struct vm_area_struct {
    unsigned long vm_start;
    unsigned long vm_end;
    unsigned long vm_pgoff;
    struct file *vm_file;
    const struct vm_operations_struct *vm_ops;
};

#pragma clang attribute pop
