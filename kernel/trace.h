/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM zroce

#if !defined(ZROCE_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define ZROCE_TRACE_H

#include <linux/tracepoint.h>

#include "queue/request.h"
#include "wire/packet.h"

TRACE_EVENT(zroce_post,
	    TP_PROTO(u32 qpn, const struct zroce_request *request),
	    TP_ARGS(qpn, request),
	    TP_STRUCT__entry(__field(u64, wr_id)
			     __field(u32, qpn)
			     __field(u32, length)
			     __field(u32, psn)
			     __field(u8, opcode)),
	    TP_fast_assign(__entry->wr_id = request->wqe.wr_id;
			   __entry->qpn = qpn;
			   __entry->length = request->length;
			   __entry->psn = request->first_psn & ZROCE_PSN_MASK;
			   __entry->opcode = request->wqe.opcode;),
	    TP_printk("qpn=%u wr_id=%llu opcode=%u length=%u psn=%u", __entry->qpn,
		      __entry->wr_id, __entry->opcode, __entry->length, __entry->psn));

TRACE_EVENT(zroce_packet,
	    TP_PROTO(bool sent, const struct zroce_packet *pkt),
	    TP_ARGS(sent, pkt),
	    TP_STRUCT__entry(__field(u32, qpn)
			     __field(u32, psn)
			     __field(u32, length)
			     __field(u8, opcode)
			     __field(bool, sent)),
	    TP_fast_assign(__entry->qpn = pkt->qpn;
			   __entry->psn = pkt->psn & ZROCE_PSN_MASK;
			   __entry->length = pkt->length;
			   __entry->opcode = pkt->opcode;
			   __entry->sent = sent;),
	    TP_printk("%s dest_qpn=%u opcode=0x%02x psn=%u length=%u", __entry->sent ? "tx" : "rx",
		      __entry->qpn, __entry->opcode, __entry->psn, __entry->length));

TRACE_EVENT(zroce_resend,
	    TP_PROTO(u32 qpn, u32 psn, u32 count),
	    TP_ARGS(qpn, psn, count),
	    TP_STRUCT__entry(__field(u32, qpn)
			     __field(u32, psn)
			     __field(u32, count)),
	    TP_fast_assign(__entry->qpn = qpn;
			   __entry->psn = psn & ZROCE_PSN_MASK;
			   __entry->count = count;),
	    TP_printk("qpn=%u psn=%u count=%u", __entry->qpn, __entry->psn, __entry->count));

TRACE_EVENT(zroce_completion,
	    TP_PROTO(const struct zroce_cqe *cqe),
	    TP_ARGS(cqe),
	    TP_STRUCT__entry(__field(u64, wr_id)
			     __field(u32, qpn)
			     __field(u32, length)
			     __field(u8, opcode)
			     __field(u8, status)),
	    TP_fast_assign(__entry->wr_id = cqe->wr_id;
			   __entry->qpn = cqe->qp_num;
			   __entry->length = cqe->byte_len;
			   __entry->opcode = cqe->opcode;
			   __entry->status = cqe->status;),
	    TP_printk("qpn=%u wr_id=%llu opcode=%u status=%u length=%u", __entry->qpn,
		      __entry->wr_id, __entry->opcode, __entry->status, __entry->length));

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
