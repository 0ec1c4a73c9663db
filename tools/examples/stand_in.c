// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <err.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stand_in.h"

pid_t stand_in_start(int (*kernel)(void *arg), void *arg)
{
	pid_t pid = fork();

	if (pid < 0)
		err(1, "cannot fork");
	if (pid)
		return pid;

	/* Strict seccomp still allows read() and write(), so leave them nothing to use. */
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || syscall(SYS_close_range, 0, ~0U, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT))
		_exit(127);

	/* Not _exit(), which is exit_group() and forbidden. */
	for (;;)
		syscall(SYS_exit, kernel(arg));
}

int stand_in_wait(pid_t pid)
{
	int status;

	if (waitpid(pid, &status, 0) < 0)
		err(1, "cannot wait for the stand-in");
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
