// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Parsing and building transport headers. This also builds in user space, for the fuzzer. */
#include <linux/string.h>
#include <linux/uio.h>

#include "unaligned.h"
#include "wire/packet.h"

#define BTH_SOLICITED		BIT(23)
#define BTH_MIGRATED		(ZROCE_BTH_MIGRATED << 16)
#define BTH_PAD_SHIFT		20
#define BTH_VERSION		(0xf << 16)
#define BTH_BECN		BIT(30)
#define BTH_ACK_REQUEST		BIT(31)
#define BTH_PSN_OFFSET		8
#define DEFAULT_PKEY		0xffff
#define PKEY_PARTITION		0x7fff

#define EXT_MAGIC		0x7a526f43
#define EXT_ECHO		BIT(0)

#define BEFORE_RETH		(ZROCE_PKT_DETH | ZROCE_PKT_XRCETH | ZROCE_PKT_FETH)
#define AFTER_RETH		(~(ZROCE_PKT_AETH - 1))

static u32 take32(const u8 **p)
{
	*p += 4;
	return get_unaligned_be32(*p - 4);
}

static u64 take64(const u8 **p)
{
	*p += 8;
	return get_unaligned_be64(*p - 8);
}

static void give32(u8 **p, u32 value)
{
	put_unaligned_be32(value, *p);
	*p += 4;
}

static void give64(u8 **p, u64 value)
{
	put_unaligned_be64(value, *p);
	*p += 8;
}

static bool sack_fits(const struct zroce_packet *pkt)
{
	if (pkt->version == 1)
		return pkt->length == ZROCE_SACK_BITMAP_SIZE;
	return pkt->length <= ZROCE_SACK_MAX_SIZE && !(pkt->length % ZROCE_SACK_RANGE_SIZE);
}

static enum zroce_parse_result parse_extra_headers(struct zroce_packet *pkt, const u8 *p)
{
	u32 flags = pkt->flags;

	if (flags & BEFORE_RETH) {
		if (flags & ZROCE_PKT_DETH) {
			pkt->qkey = take32(&p);
			pkt->src_qpn = take32(&p) & ZROCE_QPN_MASK;
		}
		if (flags & ZROCE_PKT_XRCETH)
			pkt->srqn = take32(&p) & ZROCE_SRQN_MASK;
		if (flags & ZROCE_PKT_FETH)
			pkt->feth = take32(&p);
	}
	if (flags & (ZROCE_PKT_RETH | ZROCE_PKT_ATOMIC_ETH)) {
		pkt->reth.va = take64(&p);
		pkt->reth.rkey = take32(&p);
		if (flags & ZROCE_PKT_RETH) {
			pkt->reth.length = take32(&p);
		} else {
			pkt->swap_add = take64(&p);
			pkt->compare = take64(&p);
		}
	}
	if (!(flags & AFTER_RETH) && !zroce_op_is(pkt, ATOMIC_WRITE))
		return ZROCE_PARSE_OK;
	if (flags & ZROCE_PKT_AETH) {
		pkt->syndrome = *p;
		pkt->msn = take32(&p) & ZROCE_PSN_MASK;
	}
	if (flags & ZROCE_PKT_ATOMIC_ACK)
		pkt->original = take64(&p);
	if (flags & ZROCE_PKT_IMM)
		memcpy(&pkt->imm, p, sizeof(pkt->imm));
	if (flags & ZROCE_PKT_IETH)
		pkt->invalidate_key = take32(&p);
	if (flags & ZROCE_PKT_EXT) {
		if (get_unaligned_be32(p) != EXT_MAGIC || !p[4])
			return ZROCE_PARSE_BAD_HEADER;
		pkt->version = p[4];
		pkt->echo = p[5] & EXT_ECHO;
		pkt->features = pkt->version > 1 ? p[6] : 0;
		pkt->token = get_unaligned_be32(p + 8);
	}
	if ((pkt->opcode == ZROCE_OP_SACK && !sack_fits(pkt)) ||
	    (zroce_op_is(pkt, ATOMIC_WRITE) && pkt->length != sizeof(u64)))
		return ZROCE_PARSE_BAD_LENGTH;
	return ZROCE_PARSE_OK;
}

static void parse_psn(struct zroce_packet *pkt, const u8 *bth)
{
	u32 word = get_unaligned_be32(bth + BTH_PSN_OFFSET);

	pkt->ack_request = word & BTH_ACK_REQUEST;
	pkt->psn = word & ZROCE_PSN_MASK;
}

/**
 * zroce_packet_parse() - settle every length of a packet
 * @pkt: the result
 * @header: a private copy of the BTH and, if @size covers them, the other headers
 * @size: of the whole packet, from the BTH to the ICRC; at least a BTH
 */
enum zroce_parse_result zroce_packet_parse(struct zroce_packet *pkt, const u8 *header, u32 size)
{
	struct zroce_opcode_info info = zroce_opcodes[header[0]];
	u32 word = get_unaligned_be32(header);
	u32 pad = (word >> BTH_PAD_SHIFT) & 3;
	u32 length = size - info.header_size - pad - ZROCE_ICRC_SIZE;

	if (!info.header_size)
		return ZROCE_PARSE_BAD_OPCODE;
	if (word & BTH_VERSION)
		return ZROCE_PARSE_BAD_HEADER;
	/* A short packet's length has wrapped, and so is too long. */
	if (size % 4 || length > (info.flags & ZROCE_PKT_PAYLOAD ? ZROCE_MAX_PAYLOAD : 0))
		return ZROCE_PARSE_BAD_LENGTH;
	if ((word & PKEY_PARTITION) != PKEY_PARTITION)
		return ZROCE_PARSE_BAD_PKEY;

	pkt->opcode = header[0];
	pkt->flags = info.flags;
	pkt->length = length;
	pkt->solicited = word & BTH_SOLICITED;
	pkt->qpn = get_unaligned_be32(header + 4) & ZROCE_QPN_MASK;
	parse_psn(pkt, header);
	if (!(info.flags & ZROCE_PKT_HEADERS))
		return ZROCE_PARSE_OK;
	return parse_extra_headers(pkt, header + ZROCE_BTH_SIZE);
}

/*
 * The packet before @pkt has the same size, and no header but the BTH at @model.
 * Return: whether @bth differs from that only in its PSN, and so has been parsed.
 */
bool zroce_packet_parse_like(struct zroce_packet *pkt, const u8 *bth, const u8 *model)
{
	if (get_unaligned_be64(bth) != get_unaligned_be64(model))
		return false;
	pkt->opcode = pkt[-1].opcode;
	pkt->flags = pkt[-1].flags;
	pkt->length = pkt[-1].length;
	pkt->solicited = pkt[-1].solicited;
	pkt->qpn = pkt[-1].qpn;
	parse_psn(pkt, bth);
	return true;
}

static void build_psn(const struct zroce_packet *pkt, u8 *bth)
{
	put_unaligned_be32((pkt->psn & ZROCE_PSN_MASK) | (pkt->ack_request ? BTH_ACK_REQUEST : 0),
			   bth + BTH_PSN_OFFSET);
}

static void build_extra_headers(const struct zroce_packet *pkt, u8 *p)
{
	u32 flags = pkt->flags;

	if (flags & BEFORE_RETH) {
		if (flags & ZROCE_PKT_DETH) {
			give32(&p, pkt->qkey);
			give32(&p, pkt->src_qpn);
		}
		if (flags & ZROCE_PKT_XRCETH)
			give32(&p, pkt->srqn);
		if (flags & ZROCE_PKT_FETH)
			give32(&p, pkt->feth);
	}
	if (flags & (ZROCE_PKT_RETH | ZROCE_PKT_ATOMIC_ETH)) {
		give64(&p, pkt->reth.va);
		give32(&p, pkt->reth.rkey);
		if (flags & ZROCE_PKT_RETH) {
			give32(&p, pkt->reth.length);
		} else {
			give64(&p, pkt->swap_add);
			give64(&p, pkt->compare);
		}
	}
	if (!(flags & AFTER_RETH))
		return;
	if (flags & ZROCE_PKT_AETH)
		give32(&p, (u32)pkt->syndrome << 24 | (pkt->msn & ZROCE_PSN_MASK));
	if (flags & ZROCE_PKT_ATOMIC_ACK)
		give64(&p, pkt->original);
	if (flags & ZROCE_PKT_IMM)
		memcpy(p, &pkt->imm, sizeof(pkt->imm));
	if (flags & ZROCE_PKT_IETH)
		give32(&p, pkt->invalidate_key);
	if (flags & ZROCE_PKT_CNP)
		memset(p, 0, 16);
	if (flags & ZROCE_PKT_EXT) {
		give32(&p, EXT_MAGIC);
		give32(&p, (u32)pkt->version << 24 | (pkt->echo ? EXT_ECHO << 16 : 0) |
			   (pkt->version > 1 ? pkt->features << 8 : 0));
		give32(&p, pkt->token);
	}
}

void zroce_packet_build(const struct zroce_packet *pkt, u8 *header)
{
	u32 word = (u32)pkt->opcode << 24 | zroce_pad(pkt->length) << BTH_PAD_SHIFT | DEFAULT_PKEY;
	bool cnp = pkt->opcode == ZROCE_OP_CNP;

	put_unaligned_be32(word | (pkt->solicited ? BTH_SOLICITED : 0) | (cnp ? 0 : BTH_MIGRATED),
			   header);
	put_unaligned_be32(pkt->qpn | (cnp ? BTH_BECN : 0), header + 4);
	build_psn(pkt, header);
	if (!zroce_bth_only(pkt))
		build_extra_headers(pkt, header + ZROCE_BTH_SIZE);
}

/* @pkt has no header but a BTH, which differs from the one at @model only in its PSN. */
void zroce_packet_build_like(const struct zroce_packet *pkt, u8 *bth, const u8 *model)
{
	memcpy(bth, model, BTH_PSN_OFFSET);
	build_psn(pkt, bth);
}

/* Copy a received packet's payload to @to. */
void zroce_packet_read_payload(const struct zroce_packet *pkt, void *to)
{
	const struct kvec *piece = pkt->payload;
	u32 done;

	for (done = 0; done < pkt->length; done += piece++->iov_len)
		memcpy(to + done, piece->iov_base, piece->iov_len);
}
