/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The objects that ib_core allocates for us. What outlives one by RCU is allocated apart. */
#ifndef ZROCE_VERBS_OBJECTS_H
#define ZROCE_VERBS_OBJECTS_H

#include "transport/qp.h"
#include "verbs/device.h"
#include "verbs/mapping.h"

struct zroce_pd {
	struct ib_pd ibpd;
};

struct zroce_ah {
	struct ib_ah ibah;
	u32 number;
	struct rdma_ah_attr attr;
};

struct zroce_verbs_cq {
	struct ib_cq ibcq;
	struct zroce_cq cq;
	struct zroce_resizable memory;
	spinlock_t poll_lock;		/* of a kernel consumer; guards head */
	u32 head;
};

struct zroce_srq {
	struct ib_srq ibsrq;
	struct zroce_rq rq;
	struct zroce_resizable memory;
	spinlock_t post_lock;		/* of a kernel consumer */
};

struct zroce_verbs_qp {
	struct ib_qp ibqp;
	struct zroce_qp *qp;
	struct zroce_mapping *mapping;
	spinlock_t send_lock;		/* these two of a kernel consumer */
	spinlock_t recv_lock;

	struct mutex attr_lock;		/* guards attr, and serialises modify_qp */
	struct ib_qp_attr attr;		/* as it was given */
};

/* What keeps an MR's memory in place. */
struct zroce_backing {
	struct zroce_extent extent;
	struct ib_umem *umem;
	struct zroce_dmabuf *dmabuf;
	u32 nr_pages;			/* of a fast region: mapped, and at most */
	u32 max_pages;
};

struct zroce_mr {
	struct ib_mr ibmr;
	struct zroce_region *region;
	struct zroce_backing backing;
	u32 access;
};

struct zroce_mw {
	struct ib_mw ibmw;
	struct zroce_region *region;
};

#define to_zah(ah) container_of(ah, struct zroce_ah, ibah)
#define to_zcq(cq) container_of(cq, struct zroce_verbs_cq, ibcq)
#define to_zsrq(srq) container_of(srq, struct zroce_srq, ibsrq)
#define to_zqp(qp) container_of(qp, struct zroce_verbs_qp, ibqp)
#define to_zmr(mr) container_of(mr, struct zroce_mr, ibmr)
#define to_zmw(mw) container_of(mw, struct zroce_mw, ibmw)

#endif
