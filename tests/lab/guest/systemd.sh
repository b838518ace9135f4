# shellcheck shell=dash
# The end of init.sh with SYSTEMD=1: systemd starts the journal, and the command as job.service.

# The root is the host's, without its services, its disks, or what makes it a container's.
rm -rf /new/etc/systemd/system /new/etc/fstab /new/var/log/journal /new/.dockerenv /new/usr/sbin/policy-rc.d \
    /new/etc/dpkg/dpkg.cfg.d /new/lib/systemd/system-generators /new/lib/systemd/system/*.target.wants
mkdir -p /new/etc/systemd/system
tr -d - </new/proc/sys/kernel/random/uuid >/new/etc/machine-id
# It is for the service to ask for tracefs.
umount /new/sys/kernel/tracing

cat >/new/etc/systemd/system/job.service <<'TEXT'
[Unit]
Wants=systemd-journald.service
After=systemd-journald.service

[Service]
ExecStart=/run/bin/sh /run/job
TEXT
exec switch_root /new /lib/systemd/systemd --unit=job.service
