#define _GNU_SOURCE
#include <errno.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "launch.h"

#ifndef SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
#define SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (1UL << 5)
#endif
#ifndef SECCOMP_FILTER_FLAG_RESTART_BEFORE_RECV
#define SECCOMP_FILTER_FLAG_RESTART_BEFORE_RECV (1UL << 6)
#endif

enum { REPORT_FD = 3, EXIT_FAILED = 125 };
enum { ARG_KIND = 1, ARG_GATED, ARG_ROOT, ARG_SUBROOT, ARG_DIR, ARG_TEXT, ARG_PROGRAMS };

// report sends the one message, with fd unless that is negative.
static void report(uint32_t step, int fd)
{
	struct report body = { step, step == STEP_READY ? 0 : errno };
	struct iovec iov = { &body, sizeof body };
	struct msghdr message = { .msg_iov = &iov, .msg_iovlen = 1 };
	union {
		char bytes[CMSG_SPACE(sizeof fd)];
		struct cmsghdr header;
	} rights = { 0 };

	if (fd >= 0) {
		message.msg_control = &rights;
		message.msg_controllen = sizeof rights;
		rights.header.cmsg_level = SOL_SOCKET;
		rights.header.cmsg_type = SCM_RIGHTS;
		rights.header.cmsg_len = CMSG_LEN(sizeof fd);
		memcpy(CMSG_DATA(&rights.header), &fd, sizeof fd);
	}
	if (sendmsg(REPORT_FD, &message, MSG_NOSIGNAL) < 0 || step != STEP_READY)
		_exit(EXIT_FAILED);
	close(REPORT_FD);
	close(fd);
}

static void make_with_parents(char *dir)
{
	for (char *slash = dir; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = 0;
		mkdir(dir, 0777);
	}
	mkdir(dir, 0777);
}

// enter goes to dir, if there is one, and compares where the kernel took it with the
// directory entered before. So no link or ".." leads out of that unseen.
static void enter(const char *dir, uint32_t step)
{
	static char bound[PATH_MAX], here[PATH_MAX];
	size_t n = strlen(bound);

	if (!*dir)
		return;
	if (chdir(dir) < 0 || !getcwd(here, sizeof here))
		report(step, -1);
	errno = 0;
	if (n > 1 && (strncmp(bound, here, n) || (here[n] && here[n] != '/')))
		report(step, -1);
	strcpy(bound, here);
}

// ON_USER_NAMESPACE starts a filter. It gives a clone or an unshare with CLONE_NEWUSER an
// action, and goes on with the call's number loaded. The guest's filter leaves these to us.
#define ON_USER_NAMESPACE(action) \
	BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)), \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 1, 0), \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_unshare, 0, 4), \
	BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[0])), \
	BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, CLONE_NEWUSER, 0, 1), \
	BPF_STMT(BPF_RET | BPF_K, action), \
	BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

// refuse_user_namespaces is for a process with no gate, which could otherwise answer for itself. It returns no listener.
static int refuse_user_namespaces(void)
{
	struct sock_filter code[] = {
		ON_USER_NAMESPACE(SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof code / sizeof *code, code };

	if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) < 0)
		report(STEP_GATE, -1);
	return -1;
}

// kernel_has asks with no filter: the kernel looks at the flags first, and then fails with EFAULT.
static int kernel_has(unsigned long flags)
{
	return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER | flags, NULL) < 0 && errno == EFAULT;
}

// signal_flags keep a handled signal from failing an exec with EINTR: the first once the daemon has received the call, the second before.
static unsigned long signal_flags(void)
{
	const unsigned long after = SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, both = after | SECCOMP_FILTER_FLAG_RESTART_BEFORE_RECV;

	return kernel_has(both) ? both : kernel_has(after) ? after : 0;
}

int launch_restarts(void)
{
	return (signal_flags() & SECCOMP_FILTER_FLAG_RESTART_BEFORE_RECV) != 0;
}

// install_gate returns the listener. An execve that carries pass in two unused
// arguments is not held: that is the launch's own, which has been judged already.
static int install_gate(const uint32_t pass[2])
{
	// The guest's filter has already refused other architectures.
	struct sock_filter code[] = {
		ON_USER_NAMESPACE(SECCOMP_RET_USER_NOTIF),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_execveat, 5, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_execve, 0, 5),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[4])),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, pass[0], 0, 2),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[5])),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, pass[1], 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof code / sizeof *code, code };

	int listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER | signal_flags(), &program);
	if (listener < 0)
		report(STEP_GATE, -1);
	return listener;
}

// become returns only if program cannot be run.
static void become(char *program, char *kind, char *text, const uint32_t pass[2])
{
	static char login_name[NAME_MAX + 2];
	char *slash = strrchr(program, '/'), *name = slash ? slash + 1 : program;
	char *argv[] = { name, "-c", text, NULL };

	if (!strcmp(kind, LAUNCH_LOGIN)) {
		snprintf(login_name, sizeof login_name, "-%s", name);
		argv[0] = login_name;
		argv[1] = NULL;
	} else if (strcmp(kind, LAUNCH_COMMAND)) {
		argv[0] = kind;
		argv[1] = NULL;
	}
	if (argv[0] != kind)
		setenv("SHELL", program, 1);
	syscall(SYS_execve, program, argv, environ, 0L, (long)pass[0], (long)pass[1]);
}

// arguments finds them where the kernel put them: after their count, and before the
// environment. Only glibc would hand them to a constructor.
static char **arguments(size_t *count)
{
	char **argv = environ - 1;

	for (*count = 0; (size_t)argv[-1] != *count; ++*count)
		argv--;
	return argv;
}

__attribute__((constructor(101))) static void launch(void)
{
	size_t argc;
	char **argv = arguments(&argc);
	uint32_t pass[2] = { 0 };

	if (argc <= ARG_PROGRAMS || strcmp(argv[0], LAUNCH_NAME))
		return;
	if (*argv[ARG_ROOT] && access(argv[ARG_ROOT], F_OK) < 0)
		make_with_parents(argv[ARG_ROOT]);
	enter(argv[ARG_ROOT], STEP_ROOT);
	enter(argv[ARG_SUBROOT], STEP_SUBROOT);
	enter(argv[ARG_DIR], STEP_DIR);
	if (*argv[ARG_GATED] && getrandom(pass, sizeof pass, 0) != sizeof pass)
		report(STEP_GATE, -1);
	report(STEP_READY, *argv[ARG_GATED] ? install_gate(pass) : refuse_user_namespaces());
	for (char **program = argv + ARG_PROGRAMS; *program; program++)
		become(*program, argv[ARG_KIND], argv[ARG_TEXT], pass);
	dprintf(STDERR_FILENO, "berth: cannot start a shell: %s; ask an operator to check the image\n", strerror(errno));
	_exit(EXIT_FAILED);
}
