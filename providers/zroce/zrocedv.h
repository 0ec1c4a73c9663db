/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Direct access to a zroce device: its rings, polled doorbells, counters and
 * triggered requests. See zrocedv(7). Link with -lzroce.
 *
 * A function that returns int gives 0 or an errno value; one that returns a
 * pointer gives NULL and sets errno. Another driver's objects give EOPNOTSUPP.
 */
#ifndef ZROCEDV_H
#define ZROCEDV_H

#include <stdbool.h>
#include <stdint.h>
#include <infiniband/verbs.h>

#include "zrocedv_accel.h"

#ifdef __cplusplus
extern "C" {
#endif

struct ibv_comp_cntr;

struct zrocedv_counter {
	struct zroce_counter *values;
	uint16_t index;			/* names it in a triggered request */
};

bool zrocedv_is_supported(struct ibv_device *device);

/* @flags is a set of enum zroce_qp_flags. */
struct ibv_qp *zrocedv_create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
				 uint32_t flags);

int zrocedv_query_qp(struct ibv_qp *qp, struct zrocedv_wq *sq, struct zrocedv_wq *rq);
int zrocedv_query_srq(struct ibv_srq *srq, struct zrocedv_wq *ring);
int zrocedv_query_cq(struct ibv_cq *cq, struct zrocedv_cq *ring);
int zrocedv_query_ah(struct ibv_ah *ah, uint32_t *ah_number);
int zrocedv_notify_qp(struct ibv_qp *qp);

struct zrocedv_counter *zrocedv_create_counter(struct ibv_context *context);
int zrocedv_destroy_counter(struct zrocedv_counter *counter);
/* @events is a set of enum zroce_count_events. */
int zrocedv_attach_counter(struct ibv_qp *qp, struct zrocedv_counter *counter, uint32_t events);
int zrocedv_notify_counter(struct zrocedv_counter *counter);
/* Leaves all writing of its values to an accelerator whose atomics may not be coherent. */
struct zroce_counter *zrocedv_hand_over_counter(struct zrocedv_counter *counter);
struct zrocedv_counter *zrocedv_counter_of(struct ibv_comp_cntr *cntr);

/* A setter like ibv_wr_set_sge(), for a zroce QP only: ibv_wr_complete() reports errors. */
void zrocedv_wr_set_trigger(struct ibv_qp_ex *qp, struct zrocedv_counter *counter,
			    uint64_t threshold);
int zrocedv_cancel_triggered(struct ibv_qp *qp);

#ifdef __cplusplus
}
#endif

#endif
