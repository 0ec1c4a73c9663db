// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The kernel's record of causes: adding to it, and printing our own with ZROCE_WHY=1. */
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "zroce.h"

#define RECORD		"/proc/driver/zroce_why"
#define PERIOD_US	200000

enum field { ID, TIME, COUNT, PID, QP, CAUSE, NAME, DEVICE, TEXT, CURE, NR_FIELDS };

static pid_t watched;			/* 0 unless ZROCE_WHY is 1; a child of fork() differs */
static pthread_mutex_t print_lock;	/* guards printed */
static unsigned long long printed;	/* the latest id */

static void print_if_ours(char *line)
{
	char *fields[NR_FIELDS];
	bool has_qp;

	for (int i = 0; i < NR_FIELDS; i++)
		fields[i] = strsep(&line, "\t");
	if (!line || atoi(fields[PID]) != watched || strtoull(fields[ID], NULL, 10) <= printed)
		return;
	printed = strtoull(fields[ID], NULL, 10);
	has_qp = atoi(fields[QP]);
	dprintf(STDERR_FILENO, "zroce: %s%s%s %s [%s]\n  cure: %s\n", fields[DEVICE],
		has_qp ? " QP " : "", has_qp ? fields[QP] : "", fields[TEXT], fields[NAME],
		fields[CURE]);
}

static __attribute__((destructor)) void print_news(void)
{
	int saved_errno = errno;
	char *line = NULL;
	size_t size = 0;
	FILE *record;

	if (!watched || watched != getpid())
		return;
	record = fopen(RECORD, "re");
	if (record) {
		pthread_mutex_lock(&print_lock);
		while (getline(&line, &size, record) > 0)
			print_if_ours(line);
		pthread_mutex_unlock(&print_lock);
		fclose(record);
	}
	free(line);
	errno = saved_errno;
}

void zroce_report(struct ibv_context *context, uint32_t qp_num, enum zroce_cause cause,
		  const char *verb, const char *format, ...)
{
	struct zroce_report report = { .cause = cause, .qp_num = qp_num };
	int length = snprintf(report.text, sizeof(report.text), "refused ibv_%s: ", verb);
	int saved_errno = errno;
	va_list args;

	va_start(args, format);
	vsnprintf(report.text + length, sizeof(report.text) - length, format, args);
	va_end(args);
	ioctl(to_zcontext(context)->doorbell_fd, ZROCE_IOCTL_REPORT, &report);
	errno = saved_errno;
	print_news();
}

/* A stall, or a refusal of a peer's request, reaches no call that the program makes. */
static void *watch(void *unused)
{
	while (true) {
		usleep(PERIOD_US);
		print_news();
	}
	return NULL;
}

/* A program may abort at a bad completion, so its cause is printed first. */
static int poll_cq(struct ibv_cq *cq, int count, struct ibv_wc *wc)
{
	int taken = zroce_poll_ops.poll_cq(cq, count, wc);

	for (int i = 0; i < taken; i++)
		if (wc[i].vendor_err)
			print_news();
	return taken;
}

static int print_if_bad(struct ibv_cq_ex *cq, int err)
{
	if (!err && to_zcq(cq)->entry->cause)
		print_news();
	return err;
}

static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
	return print_if_bad(cq, zroce_start_poll(cq, attr));
}

static int next_poll(struct ibv_cq_ex *cq)
{
	return print_if_bad(cq, zroce_next_poll(cq));
}

void zroce_why_watch_cq(struct ibv_cq_ex *cq)
{
	if (watched) {
		cq->start_poll = start_poll;
		cq->next_poll = next_poll;
	}
}

void zroce_why_watch(struct verbs_context *context)
{
	const char *wanted = getenv("ZROCE_WHY");
	sigset_t all, before;
	pthread_t thread;

	if (!wanted || strcmp(wanted, "1"))
		return;
	verbs_set_ops(context, &(struct verbs_context_ops){ .poll_cq = poll_cq });
	if (__atomic_exchange_n(&watched, getpid(), __ATOMIC_RELAXED) == getpid())
		return;
	/* A parent's thread may have held it at the fork. */
	pthread_mutex_init(&print_lock, NULL);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (!pthread_create(&thread, NULL, watch, NULL))
		pthread_detach(thread);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}
