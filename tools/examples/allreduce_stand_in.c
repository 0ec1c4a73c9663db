// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Running the allreduce in stand-ins for an accelerator, which can make no system call. */
#include "allreduce_kernel.h"
#include "stand_in.h"

static int kernel(void *job)
{
	return allreduce_demonstrate(job);
}

enum allreduce_outcome allreduce_launch(const struct allreduce *jobs, int count)
{
	int worst = ALLREDUCE_RIGHT;
	pid_t pids[count];

	for (int i = 0; i < count; i++)
		pids[i] = stand_in_start(kernel, (void *)&jobs[i]);
	for (int i = 0; i < count; i++) {
		int status = stand_in_wait(pids[i]);

		status = status > ALLREDUCE_WRONG ? ALLREDUCE_FAILED : status;
		worst = status > worst ? status : worst;
	}
	return worst;
}
