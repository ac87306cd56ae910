// objc_msgSend and its kin. Each saves the argument registers, asks runtime.cpp for the method,
// restores them, and jumps to it, so that the method sees the caller's own arguments.
// The stand-in's own messages come by other names, so that only the driver's raise: see control.h.

.macro function name
  .globl \name
  .hidden \name
  .type \name, %function
  .p2align 4
\name:
.endm

  .text

#if defined(__x86_64__)

// `receiver` and `selector` move up one register when the result is returned in memory.
.macro send name, receiver, selector, finder, super
  function \name
  .cfi_startproc
  test \receiver, \receiver
  jz 1f
  sub $184, %rsp
  .cfi_adjust_cfa_offset 184
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
  movups %xmm\n, 16 * \n(%rsp)
  .endr
  mov %rdi, 128(%rsp)
  mov %rsi, 136(%rsp)
  mov %rdx, 144(%rsp)
  mov %rcx, 152(%rsp)
  mov %r8, 160(%rsp)
  mov %r9, 168(%rsp)

  mov \receiver, %rdi
  mov \selector, %rsi
  .if \super
  mov 8(%rdi), %rdi  // The receiver points to {object, current class}.
  .endif
  call \finder\()@PLT

  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
  movups 16 * \n(%rsp), %xmm\n
  .endr
  mov 128(%rsp), %rdi
  mov 136(%rsp), %rsi
  mov 144(%rsp), %rdx
  mov 152(%rsp), %rcx
  mov 160(%rsp), %r8
  mov 168(%rsp), %r9
  add $184, %rsp
  .cfi_adjust_cfa_offset -184
  .if \super
  mov (\receiver), \receiver
  .endif
  jmp *%rax

1:  // A message to nil returns zero.
  xor %eax, %eax
  xor %edx, %edx
  xorps %xmm0, %xmm0
  ret
  .cfi_endproc
.endm

  send objc_msgSend, %rdi, %rsi, standin_method_for_driver, 0
  send objc_msgSend_stret, %rsi, %rdx, standin_method_for_driver, 0
  send standin_send, %rdi, %rsi, standin_method_of_object, 0
  send standin_send_stret, %rsi, %rdx, standin_method_of_object, 0
  send objc_msgSendSuper2, %rdi, %rsi, standin_method_of_superclass, 1

  function __objc_personality_v0
  jmp __gxx_personality_v0@PLT

#elif defined(__aarch64__)

// x8 holds the address of a result that is returned in memory.
.macro send name, finder, super
  function \name
  .cfi_startproc
  cbz x0, 1f
  stp x29, x30, [sp, #-224]!
  .cfi_adjust_cfa_offset 224
  .cfi_rel_offset x29, 0
  .cfi_rel_offset x30, 8
  mov x29, sp
  stp x0, x1, [sp, #16]
  stp x2, x3, [sp, #32]
  stp x4, x5, [sp, #48]
  stp x6, x7, [sp, #64]
  str x8, [sp, #80]
  stp q0, q1, [sp, #96]
  stp q2, q3, [sp, #128]
  stp q4, q5, [sp, #160]
  stp q6, q7, [sp, #192]

  .if \super
  ldr x0, [x0, #8]  // The receiver points to {object, current class}.
  .endif
  bl \finder
  mov x16, x0

  ldp x0, x1, [sp, #16]
  ldp x2, x3, [sp, #32]
  ldp x4, x5, [sp, #48]
  ldp x6, x7, [sp, #64]
  ldr x8, [sp, #80]
  ldp q0, q1, [sp, #96]
  ldp q2, q3, [sp, #128]
  ldp q4, q5, [sp, #160]
  ldp q6, q7, [sp, #192]
  ldp x29, x30, [sp], #224
  .cfi_adjust_cfa_offset -224
  .cfi_restore x29
  .cfi_restore x30
  .if \super
  ldr x0, [x0]
  .endif
  br x16

1:  // A message to nil returns zero.
  mov x1, xzr
  movi d0, #0
  ret
  .cfi_endproc
.endm

  send objc_msgSend, standin_method_for_driver, 0
  send standin_send, standin_method_of_object, 0
  send objc_msgSendSuper2, standin_method_of_superclass, 1

  function __objc_personality_v0
  b __gxx_personality_v0

#else
#error "The stand-in runs on x86-64 and aarch64"
#endif

  .section .note.GNU-stack, "", %progbits
