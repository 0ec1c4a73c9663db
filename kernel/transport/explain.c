// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Explaining bad keys, and packets that reach neither half of a QP. */
#include "transport/explain.h"

/* A request that is still dropped after this long has been retried, so it was no passing race. */
#define DROP_PATIENCE_NS (100 * NSEC_PER_MSEC)

const char *zroce_state_name(enum ib_qp_state state)
{
	static const char *const names[] = { "RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR" };

	return names[state];
}

const char *zroce_right_name(u32 access)
{
	switch (access) {
	case IB_ACCESS_LOCAL_WRITE:
		return "IBV_ACCESS_LOCAL_WRITE";
	case IB_ACCESS_REMOTE_WRITE:
		return "IBV_ACCESS_REMOTE_WRITE";
	case IB_ACCESS_REMOTE_READ:
		return "IBV_ACCESS_REMOTE_READ";
	case IB_ACCESS_REMOTE_ATOMIC:
		return "IBV_ACCESS_REMOTE_ATOMIC";
	default:
		return "IBV_ACCESS_FLUSH_GLOBAL";
	}
}

static u16 explain_fault(const struct zroce_qp *qp, const struct zroce_key_use *use,
			 enum zroce_key_fault fault, const struct zroce_extent *extent)
{
	bool remote = use->access & ~IB_ACCESS_LOCAL_WRITE, before = use->addr < extent->iova;
	u16 cause = fault + (remote ? ZROCE_CAUSE_RKEY_UNKNOWN : ZROCE_CAUSE_LKEY_UNKNOWN);
	const char *kind = remote ? "rkey" : "lkey";

#define SAY(format, ...)							\
	zroce_why(&qp->who, cause, "%s: " format " %s %#x", use->event,		\
		  ##__VA_ARGS__, kind, use->key)

	switch (fault) {
	case ZROCE_KEY_UNKNOWN:
		return SAY("no region or bound window has");
	case ZROCE_KEY_RANGE:
		if (before ? extent->iova - use->addr > use->length :
			     use->addr - extent->iova > extent->length)
			return SAY("%llu bytes at %#llx lie outside the %llu at %#llx of",
				   use->length, use->addr, extent->length, extent->iova);
		return SAY("%llu bytes at %#llx %s %llu %s the region of", use->length, use->addr,
			   before ? "start" : "end", before ? extent->iova - use->addr :
			   use->addr + use->length - (extent->iova + extent->length),
			   before ? "before" : "past");
	case ZROCE_KEY_RIGHT:
		return SAY("%s was not given to", zroce_right_name(use->access));
	case ZROCE_KEY_OTHER_PD:
		return SAY("another PD has");
	case ZROCE_KEY_WINDOW:
		return SAY("%s", remote ? "another QP has bound the window of" : "a window has");
	default:
		return SAY("%llu bytes at %#llx are not all mapped for that, in the region of",
			   use->length, use->addr);
	}
#undef SAY
}

/* If the key is sound, a page must have been missing. */
u16 zroce_explain_key(const struct zroce_qp *qp, const struct zroce_key_use *use)
{
	struct zroce_extent extent = {};
	enum zroce_key_fault fault;

	fault = zroce_key_examine(use->domain, use->key, use->addr, use->length, use->access,
				  &extent);
	return explain_fault(qp, use, fault, &extent);
}

/* Blame the first SGE that has a bad key, or else the first that is paged on demand. */
u16 zroce_explain_sges(const struct zroce_qp *qp, struct zroce_key_use use,
		       const struct zroce_sge *sge, u32 count)
{
	const struct zroce_sge *blamed = NULL;
	struct zroce_extent extent;

	for (; count; count--, sge++) {
		if (!sge->length)
			continue;
		if (zroce_key_examine(use.domain, sge->lkey, sge->addr, sge->length, use.access,
				      &extent) != ZROCE_KEY_SOUND) {
			blamed = sge;
			break;
		}
		if (extent.mirror && !blamed)
			blamed = sge;
	}
	if (!blamed)
		return zroce_why(&qp->who, ZROCE_CAUSE_LKEY_UNKNOWN,
				 "%s: its region was changed while it was in use", use.event);
	use.key = blamed->lkey;
	use.addr = blamed->addr;
	use.length = blamed->length;
	return zroce_explain_key(qp, &use);
}

/* @qp is NULL if there is none. Otherwise it need not be locked. */
void zroce_explain_drop(const struct zroce_nic *nic, const struct zroce_qp *qp,
			const struct zroce_origin *origin, const struct zroce_packet *pkt,
			u16 cause)
{
	struct zroce_place place = { &origin->daddr, pkt->qpn };
	u8 service = pkt->opcode & ZROCE_OP_SERVICE_MASK;
	struct zroce_who nobody = { .device = nic->ibdev };

	/* A QP that has failed by refusing a request has left a better note than this. */
	if (cause == ZROCE_CAUSE_PEER_FAILED && READ_ONCE(qp->resp.findings.cause))
		return;
	/* The others are often late, or meant to be lost. */
	if (pkt->flags & (ZROCE_PKT_RESPONSE | ZROCE_PKT_EXT) ||
	    (service != ZROCE_OP_RC && service != ZROCE_OP_XRC) ||
	    !zroce_suspect(place, cause, 0, DROP_PATIENCE_NS))
		return;
	if (!qp)
		zroce_why(&nobody, cause, "keeps dropping requests for QP %u, which %s", pkt->qpn,
			  zroce_words_of(cause)->of_peer);
	else if (cause == ZROCE_CAUSE_WRONG_PEER)
		zroce_why(&qp->who, cause,
			  "keeps dropping requests from %pI6c to %pI6c: dgid is %pI6c, sgid %pI6c",
			  &origin->saddr, &origin->daddr, &qp->path.daddr, &qp->path.saddr);
	else if (cause == ZROCE_CAUSE_WRONG_TYPE)
		zroce_why(&qp->who, cause, "keeps dropping %s requests: it %s",
			  service == ZROCE_OP_RC ? "RC" : "XRC", zroce_words_of(cause)->of_peer);
	else
		zroce_why(&qp->who, cause, "keeps dropping requests: it is in %s",
			  zroce_state_name(READ_ONCE(qp->state)));
}

/* The owner of @pager calls this whenever it finds that a packet is still waiting for it. */
void zroce_explain_page_wait(const struct zroce_qp *qp, const struct zroce_pager *pager)
{
	if (READ_ONCE(pager->state) == ZROCE_PAGER_BUSY &&
	    ktime_get_ns() >= pager->began_at + ZROCE_STALL_NS)
		zroce_why(&qp->who, ZROCE_CAUSE_SLOW_PAGE, "has waited a second for a page fault");
}
