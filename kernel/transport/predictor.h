/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Predicting that an application will go on as it has. */
#ifndef ZROCE_TRANSPORT_PREDICTOR_H
#define ZROCE_TRANSPORT_PREDICTOR_H

#include <linux/types.h>

struct zroce_predictor {
	u16 streak;
	u8 backoff;			/* log2 of how much longer a streak must be */
};

bool zroce_predictor_hit(struct zroce_predictor *predictor);
bool zroce_predictor_may_be_trusted(const struct zroce_predictor *predictor);
void zroce_predictor_miss(struct zroce_predictor *predictor, bool costly);

#endif
