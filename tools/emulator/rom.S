/* The whole firmware: enter protected mode and jump to the kernel's PVH entry. */
    .code16
start:
    cli
    lgdtl %cs:gdtr
    mov %cr0, %eax
    and $0x9fffffff, %eax
    or $1, %eax
    mov %eax, %cr0
    ljmpl $8, $0xffff0000 + flat
    .code32
flat:
    mov $16, %eax
    mov %eax, %ds
    mov %eax, %es
    mov %eax, %ss
    /* Bochs reads a RAM image into consecutive host blocks but maps only the
       first one. Touching the image in order maps the others in place. */
    mov $BASE, %esi
1:  mov (%esi), %eax
    add $4096, %esi
    cmp $END, %esi
    jb 1b
    mov $BASE, %ebx
    mov $ENTRY, %eax
    jmp *%eax
    .balign 8
gdt:
    .quad 0, 0x00cf9b000000ffff, 0x00cf93000000ffff
gdtr:
    .word 23
    .long 0xffff0000 + gdt
    .code16
    .org 0xfff0
    jmp start
    .org 0x10000
