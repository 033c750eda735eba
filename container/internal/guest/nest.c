// Without root there is one host uid, and runc makes it the container's root. The guest
// moves on to namespaces in which that uid is the workspace's user, and in which it holds
// what it needs. Only a process with one thread can do that, so this runs before Go does.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <net/if.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "nest.h"

int nest_error;

static int put(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);

	return fd < 0 || write(fd, text, strlen(text)) < 0 ? -1 : close(fd);
}

static int raise_loopback(void)
{
	struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING };
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	return fd < 0 || ioctl(fd, SIOCSIFFLAGS, &request) < 0 ? -1 : close(fd);
}

static int seal_sysctls(void)
{
	const int flags = MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC;

	return mount("/proc/sys", "/proc/sys", NULL, MS_BIND | MS_REC, NULL) || mount(NULL, "/proc/sys", NULL, flags, NULL);
}

// What is kept empties the bounding set and routes the way out. A session loses it at its exec.
static int drop_capabilities(void)
{
	const unsigned kept = 1 << CAP_SETPCAP | 1 << CAP_NET_ADMIN;
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[2] = { { .effective = kept, .permitted = kept } };

	return syscall(SYS_capset, &header, data);
}

__attribute__((constructor(102))) static void nest(void)
{
	if (!getenv(NEST_VARIABLE) || getpid() != 1)
		return;
	if (unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET) ||
	    put("/proc/self/uid_map", NEST_MAP) || put("/proc/self/gid_map", NEST_MAP) ||
	    put("/proc/sys/user/max_user_namespaces", "0") || put("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0") ||
	    raise_loopback() || seal_sysctls() || drop_capabilities())
		nest_error = errno;
}
