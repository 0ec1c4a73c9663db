// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Completion counters, for zrocedv and for the generic verbs of rdma-core 65.
 * The kernel gives each context one table of values; we deal out its entries.
 */
#include <string.h>
#include <sys/ioctl.h>

#include "zroce.h"

struct zroce_comp_counter {
#if HAVE_COMP_CNTR
	struct ibv_comp_cntr ibv;
#endif
	struct zrocedv_counter dv;
	struct zroce_context *context;		/* NULL while the entry is free */
	unsigned int attachments;
	bool handed_over;			/* only an accelerator may write it */
};

struct zroce_counter_table {
	struct zroce_mapping mapping;
	unsigned int next;
	struct zroce_comp_counter entries[ZROCE_MAX_COUNTERS];
};

static struct zroce_comp_counter *to_zcounter(const struct zrocedv_counter *counter)
{
	return (void *)((char *)counter - offsetof(struct zroce_comp_counter, dv));
}

struct ibv_context *zroce_counter_context(const struct zrocedv_counter *counter)
{
	return &to_zcounter(counter)->context->verbs.context;
}

static struct zroce_counter_table *map_table(struct zroce_context *context)
{
	struct zroce_counter_table *table = calloc(1, sizeof(*table));
	struct zroce_mmap_info info = {};
	int err;

	if (!table)
		return NULL;
	if (ioctl(context->doorbell_fd, ZROCE_IOCTL_GET_COUNTERS, &info))
		return zroce_fail(table, errno);
	err = zroce_map(&context->verbs.context, &info, &table->mapping);
	return err ? zroce_fail(table, err) : table;
}

void zroce_free_counters(struct zroce_context *context)
{
	if (context->counters)
		zroce_unmap(&context->counters->mapping);
	free(context->counters);
}

/* In rotation, so that a request still naming a destroyed counter seldom meets its heir. */
static struct zrocedv_counter *take_entry(struct zroce_context *context)
{
	struct zroce_counter_table *table = context->counters;
	struct zroce_counter *values = table->mapping.address;

	for (int tries = 0; tries < ZROCE_MAX_COUNTERS; tries++) {
		unsigned int index = table->next++ % ZROCE_MAX_COUNTERS;
		struct zroce_comp_counter *counter = &table->entries[index];

		if (counter->context)
			continue;
		counter->context = context;
		counter->handed_over = false;
		counter->dv = (struct zrocedv_counter){ &values[index], index };
		memset(&values[index], 0, sizeof(*values));
		return &counter->dv;
	}
	return zroce_fail(NULL, ENOMEM);
}

struct zrocedv_counter *zrocedv_create_counter(struct ibv_context *ibv_context)
{
	struct zroce_context *context = to_zcontext(ibv_context);
	struct zrocedv_counter *counter = NULL;

	/* An imported context would hand out the same entries as the original. */
	if (!zrocedv_is_supported(ibv_context->device) || context->imported)
		return zroce_fail(NULL, EOPNOTSUPP);
	pthread_mutex_lock(&context->counter_lock);
	if (!context->counters)
		context->counters = map_table(context);
	if (context->counters)
		counter = take_entry(context);
	pthread_mutex_unlock(&context->counter_lock);
	return counter;
}

int zrocedv_destroy_counter(struct zrocedv_counter *dv)
{
	struct zroce_comp_counter *counter = to_zcounter(dv);
	struct zroce_context *context = counter->context;
	int err = 0;

	pthread_mutex_lock(&context->counter_lock);
	if (counter->attachments)
		err = EBUSY;
	else
		counter->context = NULL;
	pthread_mutex_unlock(&context->counter_lock);
	return err;
}

int zrocedv_attach_counter(struct ibv_qp *ibv_qp, struct zrocedv_counter *dv, uint32_t events)
{
	struct zroce_attach_counter cmd = {
		.qp_num = ibv_qp->qp_num,
		.counter = dv->index,
		.events = events,
	};
	struct zroce_comp_counter *counter = to_zcounter(dv);
	struct zroce_context *context = counter->context;
	struct zroce_qp *qp = to_zqp(ibv_qp);
	int err = 0;

	if (!zrocedv_is_supported(ibv_qp->context->device) || events & ~ZROCE_COUNT_ALL)
		return EOPNOTSUPP;
	if (to_zcontext(ibv_qp->context) != context || !events)
		return EINVAL;

	pthread_mutex_lock(&context->counter_lock);
	if (counter->handed_over || qp->counter_count == ARRAY_SIZE(qp->counters)) {
		err = EBUSY;
	} else if (ioctl(context->doorbell_fd, ZROCE_IOCTL_ATTACH_COUNTER, &cmd)) {
		err = errno;
	} else {
		qp->counters[qp->counter_count++] = counter;
		counter->attachments++;
	}
	pthread_mutex_unlock(&context->counter_lock);
	return err;
}

void zroce_detach_counters(struct zroce_qp *qp)
{
	struct zroce_context *context = to_zcontext(qp->verbs.qp.context);

	if (!qp->counter_count)
		return;
	pthread_mutex_lock(&context->counter_lock);
	while (qp->counter_count)
		qp->counters[--qp->counter_count]->attachments--;
	pthread_mutex_unlock(&context->counter_lock);
}

struct zroce_counter *zrocedv_hand_over_counter(struct zrocedv_counter *dv)
{
	struct zroce_comp_counter *counter = to_zcounter(dv);
	bool attached;

	pthread_mutex_lock(&counter->context->counter_lock);
	attached = counter->attachments;
	counter->handed_over = !attached;
	pthread_mutex_unlock(&counter->context->counter_lock);
	return attached ? zroce_fail(NULL, EBUSY) : dv->values;
}

int zrocedv_notify_counter(struct zrocedv_counter *counter)
{
	int fd = to_zcounter(counter)->context->doorbell_fd;

	return ioctl(fd, ZROCE_IOCTL_COUNTERS_CHANGED, 0UL) ? errno : 0;
}

#if HAVE_COMP_CNTR
static struct zrocedv_counter *to_dv(struct ibv_comp_cntr *cntr)
{
	return &((struct zroce_comp_counter *)cntr)->dv;
}

struct zrocedv_counter *zrocedv_counter_of(struct ibv_comp_cntr *cntr)
{
	if (!zrocedv_is_supported(cntr->context->device))
		return zroce_fail(NULL, EOPNOTSUPP);
	return to_dv(cntr);
}

static int query_caps(struct ibv_context *context, struct ibv_comp_cntr_caps *caps, size_t size)
{
	const struct ibv_comp_cntr_caps ours = {
		.max_value = UINT64_MAX,
		.max_counters = ZROCE_MAX_COUNTERS,
		.supported_qp_attach_ops = ZROCE_COUNT_ALL,
	};

	memset(caps, 0, size);
	memcpy(caps, &ours, size < sizeof(ours) ? size : sizeof(ours));
	return 0;
}

static struct ibv_comp_cntr *create_cntr(struct ibv_context *context,
					 struct ibv_comp_cntr_init_attr *attr)
{
	struct zrocedv_counter *dv;

	if (attr->comp_mask || attr->flags)
		return zroce_fail(NULL, EINVAL);
	if (attr->type != IBV_COMP_CNTR_TYPE_WRS)
		return zroce_fail(NULL, EOPNOTSUPP);
	dv = zrocedv_create_counter(context);
	if (!dv)
		return NULL;
	to_zcounter(dv)->ibv = (struct ibv_comp_cntr){ .context = context, .handle = dv->index };
	return &to_zcounter(dv)->ibv;
}

static int destroy_cntr(struct ibv_comp_cntr *cntr)
{
	return zrocedv_destroy_counter(to_dv(cntr));
}

static int attach_cntr(struct ibv_qp *qp, struct ibv_comp_cntr *cntr,
		       struct ibv_qp_attach_comp_cntr_attr *attr)
{
	/* The driver would allow any state, but a program that relied on it would not port. */
	if (attr->comp_mask || qp->state > IBV_QPS_INIT || cntr->context != qp->context)
		return EINVAL;
	return zrocedv_attach_counter(qp, to_dv(cntr), attr->op_mask);
}

static int read_cntr(struct ibv_comp_cntr *cntr, uint64_t *value)
{
	*value = zrocedv_counter_successes(to_dv(cntr)->values);
	return 0;
}

static int read_err_cntr(struct ibv_comp_cntr *cntr, uint64_t *value)
{
	*value = zrocedv_counter_failures(to_dv(cntr)->values);
	return 0;
}

static int change(struct ibv_comp_cntr *cntr, __u64 *word, void (*how)(__u64 *word, __u64 value),
		  uint64_t value)
{
	if (to_zcounter(to_dv(cntr))->handed_over)
		return EBUSY;
	how(word, value);
	return zrocedv_notify_counter(to_dv(cntr));
}

static int set_cntr(struct ibv_comp_cntr *cntr, uint64_t value)
{
	return change(cntr, &to_dv(cntr)->values->successes, __zrocedv_store64, value);
}

static int set_err_cntr(struct ibv_comp_cntr *cntr, uint64_t value)
{
	return change(cntr, &to_dv(cntr)->values->failures, __zrocedv_store64, value);
}

static int inc_cntr(struct ibv_comp_cntr *cntr, uint64_t amount)
{
	return change(cntr, &to_dv(cntr)->values->successes, __zrocedv_add64, amount);
}

static int inc_err_cntr(struct ibv_comp_cntr *cntr, uint64_t amount)
{
	return change(cntr, &to_dv(cntr)->values->failures, __zrocedv_add64, amount);
}

const struct verbs_context_ops zroce_counter_ops = {
	.create_comp_cntr = create_cntr,
	.destroy_comp_cntr = destroy_cntr,
	.inc_comp_cntr = inc_cntr,
	.inc_err_comp_cntr = inc_err_cntr,
	.qp_attach_comp_cntr = attach_cntr,
	.query_comp_cntr_caps = query_caps,
	.read_comp_cntr = read_cntr,
	.read_err_comp_cntr = read_err_cntr,
	.set_comp_cntr = set_cntr,
	.set_err_comp_cntr = set_err_cntr,
};
#else
struct zrocedv_counter *zrocedv_counter_of(struct ibv_comp_cntr *cntr)
{
	return zroce_fail(NULL, EOPNOTSUPP);
}

const struct verbs_context_ops zroce_counter_ops = {};
#endif
