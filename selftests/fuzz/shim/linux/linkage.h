/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#define SYM_FUNC_START(name)	.balign 16; .globl name; .type name, @function; name:
#define SYM_FUNC_END(name)	.size name, . - name
#define RET			ret

.section .note.GNU-stack, "", @progbits
