// SIGCHLD becomes something to poll. Through os/signal it would pass three threads on its way.
#include <errno.h>
#include <signal.h>
#include <stddef.h>
#include <sys/eventfd.h>

static int exits;

static void wake(int signal)
{
	int saved = errno;

	eventfd_write(exits, 1);
	errno = saved;
}

int watch_exits(void)
{
	struct sigaction action = { .sa_handler = wake, .sa_flags = SA_ONSTACK | SA_RESTART | SA_NOCLDSTOP };

	exits = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return exits < 0 || sigaction(SIGCHLD, &action, NULL) < 0 ? -1 : exits;
}
