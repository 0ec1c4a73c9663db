/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The parts of ib_verbs.h that the transport uses, with the kernel's values. */
#ifndef SIM_RDMA_H
#define SIM_RDMA_H

#include "net.h"

#define ROCE_V2_UDP_DPORT	4791
#define IB_DEVICE_NAME_MAX	64

enum ib_qp_type { IB_QPT_GSI = 1, IB_QPT_RC, IB_QPT_UC, IB_QPT_UD, IB_QPT_XRC_INI = 9,
		  IB_QPT_XRC_TGT };
enum ib_sig_type { IB_SIGNAL_ALL_WR, IB_SIGNAL_REQ_WR };

enum ib_qp_state {
	IB_QPS_RESET, IB_QPS_INIT, IB_QPS_RTR, IB_QPS_RTS, IB_QPS_SQD, IB_QPS_SQE, IB_QPS_ERR,
};

enum ib_qp_attr_mask {
	IB_QP_STATE = BIT(0), IB_QP_CUR_STATE = BIT(1), IB_QP_EN_SQD_ASYNC_NOTIFY = BIT(2),
	IB_QP_ACCESS_FLAGS = BIT(3), IB_QP_QKEY = BIT(6), IB_QP_AV = BIT(7),
	IB_QP_PATH_MTU = BIT(8), IB_QP_TIMEOUT = BIT(9), IB_QP_RETRY_CNT = BIT(10),
	IB_QP_RNR_RETRY = BIT(11), IB_QP_RQ_PSN = BIT(12), IB_QP_MAX_QP_RD_ATOMIC = BIT(13),
	IB_QP_MIN_RNR_TIMER = BIT(15), IB_QP_SQ_PSN = BIT(16), IB_QP_MAX_DEST_RD_ATOMIC = BIT(17),
	IB_QP_DEST_QPN = BIT(20), IB_QP_RATE_LIMIT = BIT(25),
};

enum ib_access_flags {
	IB_ACCESS_LOCAL_WRITE = 1, IB_ACCESS_REMOTE_WRITE = 2, IB_ACCESS_REMOTE_READ = 4,
	IB_ACCESS_REMOTE_ATOMIC = 8, IB_ACCESS_MW_BIND = 16, IB_ZERO_BASED = 32,
	IB_ACCESS_FLUSH_GLOBAL = 256,
};

enum ib_wc_status {
	IB_WC_SUCCESS, IB_WC_LOC_LEN_ERR, IB_WC_LOC_QP_OP_ERR, IB_WC_LOC_PROT_ERR = 4,
	IB_WC_WR_FLUSH_ERR, IB_WC_MW_BIND_ERR, IB_WC_BAD_RESP_ERR, IB_WC_LOC_ACCESS_ERR,
	IB_WC_REM_INV_REQ_ERR, IB_WC_REM_ACCESS_ERR, IB_WC_REM_OP_ERR, IB_WC_RETRY_EXC_ERR,
	IB_WC_RNR_RETRY_EXC_ERR,
};

enum ib_wc_opcode {
	IB_WC_SEND, IB_WC_RDMA_WRITE, IB_WC_RDMA_READ, IB_WC_COMP_SWAP, IB_WC_FETCH_ADD,
	IB_WC_BIND_MW, IB_WC_LOCAL_INV, IB_WC_FLUSH = 8, IB_WC_ATOMIC_WRITE, IB_WC_REG_MR,
	IB_WC_RECV = 128, IB_WC_RECV_RDMA_WITH_IMM,
};

enum ib_event_type {
	IB_EVENT_CQ_ERR, IB_EVENT_QP_FATAL, IB_EVENT_QP_REQ_ERR, IB_EVENT_QP_ACCESS_ERR,
	IB_EVENT_COMM_EST, IB_EVENT_SQ_DRAINED, IB_EVENT_SRQ_LIMIT_REACHED = 15,
	IB_EVENT_QP_LAST_WQE_REACHED,
};

struct ib_device { char name[IB_DEVICE_NAME_MAX]; };

struct ib_event {
	struct ib_device *device;
	union { struct ib_cq *cq; struct ib_qp *qp; struct ib_srq *srq; } element;
	enum ib_event_type event;
};

struct ib_pd { int unused; };
struct ib_xrcd { int unused; };

struct ib_cq {
	struct ib_device *device;
	void (*comp_handler)(struct ib_cq *cq, void *context);
	void (*event_handler)(struct ib_event *event, void *context);
	void *cq_context;
};

struct ib_srq {
	struct ib_device *device;
	void (*event_handler)(struct ib_event *event, void *context);
	void *srq_context;
};

struct ib_qp {
	struct ib_device *device;
	struct ib_pd *pd;
	enum ib_qp_type qp_type;
	void (*event_handler)(struct ib_event *event, void *context);
	void *qp_context;
};

struct ib_qp_cap { u32 max_send_wr, max_recv_wr, max_send_sge, max_recv_sge, max_inline_data; };

struct ib_qp_init_attr {
	struct ib_qp_cap cap;
	struct ib_xrcd *xrcd;
	enum ib_sig_type sq_sig_type;
	enum ib_qp_type qp_type;
};

struct ib_qp_attr {
	enum ib_qp_state qp_state, cur_qp_state;
	u32 path_mtu, qkey, rq_psn, sq_psn, dest_qp_num, qp_access_flags, rate_limit;
	u8 en_sqd_async_notify, sq_draining, max_rd_atomic, max_dest_rd_atomic, min_rnr_timer;
	u8 timeout, retry_cnt, rnr_retry;
};

struct ib_grh { u8 start[4]; u16 paylen; u8 rest[34]; };

union rdma_network_hdr {
	struct ib_grh ibgrh;
	struct { u8 reserved[20]; struct iphdr roce4grh; };
};

#define ib_mtu_enum_to_int(mtu)	(128 << (mtu))
#define ib_wc_status_msg(status) "an error"
#define ib_modify_qp_is_ok(from, to, ...) ((to) != IB_QPS_SQD || (from) == IB_QPS_RTS)
#define rdma_is_multicast_addr(address) false
#define rdma_get_udp_sport(label, a, b) (0xc000 | (u16)((label) ?: (a) * (b)))

#endif
