/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Turning started requests into packets. The requester's lock is held. */
#ifndef ZROCE_TRANSPORT_TRANSMIT_H
#define ZROCE_TRANSPORT_TRANSMIT_H

#include "transport/qp.h"
#include "wire/tx.h"

/* One run of a requester. */
struct zroce_run {
	struct zroce_qp *qp;
	struct zroce_batch *batch;
	u64 now;
	int budget;
	u32 packets;			/* sent so far */
	bool paced;
	bool steered;			/* the batch is set for new packets, on their lane */
};

/* Each returns false when the window, the pacer or the stack allows no more for now. */
bool zroce_transmit_connected(struct zroce_run *run, struct zroce_request *request);
bool zroce_transmit_datagram(struct zroce_run *run, struct zroce_request *request,
			     const struct zroce_path *path);
bool zroce_transmit_lost(struct zroce_run *run);
void zroce_transmit_probe(struct zroce_run *run, u8 opcode, u8 lane);

#endif
