/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* An RC requester's retry counts, and the times from which its timeouts run. */
#ifndef ZROCE_RECOVERY_RETRY_H
#define ZROCE_RECOVERY_RETRY_H

#include <linux/types.h>

#define ZROCE_INFINITE_RNR_RETRY 7

struct zroce_retry {
	u32 una;			/* as it was at the last progress */
	u64 progress_at;		/* the ACK timeout runs from here */
	u64 active_at;			/* the probe timeout runs from here */
	u64 resume_at;			/* if set, send nothing before */
	bool urgent;			/* resuming is worth a precise timer */

	/* Since the last progress. */
	u8 retries;
	u8 rnr_retries;			/* saturates */
	u8 refusals;			/* batches that the network stack did not take */
	u8 probe_timeouts;
	bool went_back;			/* everything from una on has been sent again */
	u32 rnr_psn;
};

void zroce_retry_reset(struct zroce_retry *retry, u32 psn);
void zroce_retry_sent(struct zroce_retry *retry, bool was_idle, u64 now);
void zroce_retry_progress(struct zroce_retry *retry, u32 una, u32 acked, u64 now);
void zroce_retry_delivered(struct zroce_retry *retry, u64 now);
void zroce_retry_excuse(struct zroce_retry *retry, u64 now);
bool zroce_retry_count(struct zroce_retry *retry, u8 limit, u64 now);
void zroce_retry_went_back(struct zroce_retry *retry);
bool zroce_retry_rnr(struct zroce_retry *retry, u32 psn, u8 timer_code, u8 limit, u64 now);
void zroce_retry_pause(struct zroce_retry *retry, u64 until);
void zroce_retry_refused(struct zroce_retry *retry, bool briefly, u64 now);
void zroce_retry_probe_timeout(struct zroce_retry *retry, u64 now);
void zroce_retry_resume(struct zroce_retry *retry, u64 now);

#endif
