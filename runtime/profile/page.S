/* The report's page, as a string. */
        .section .rodata
        .globl  fsp_profile_page
        .hidden fsp_profile_page
fsp_profile_page:
        .incbin "runtime/profile/page.html"
        .byte   0

        .section .note.GNU-stack, "", @progbits
