/* Maps the file on its standard input at BASE and calls code in it. The file starts with the code's address and its
 * four arguments, 8 bytes each. The code must neither see nor change the runner's floating-point mode. */

typedef void Code(long, long, long, long);
enum { FROM_END = 2, ANY_ACCESS = 7, SHARED_FIXED = 0x11, FLUSH_AND_ROUND_UP = 5 << 22 };

#if defined __aarch64__
enum { SEEK = 62, EXIT = 93, MAP = 222 };
#define REGISTERS(X) X(number, "x8") X(a, "x0") X(b, "x1") X(c, "x2") X(d, "x3") X(e, "x4") X(f, "x5")
#define SYSTEM_CALL "svc 0"
#define RESULT a_register
#define CLOBBERS "memory"
static void set_mode(void) { __asm__ volatile("msr fpcr, %0; msr fpsr, xzr" : : "r"((long)FLUSH_AND_ROUND_UP)); }
static int mode_has_changed(void) {
    long mode, flags;
    __asm__ volatile("mrs %0, fpcr; mrs %1, fpsr" : "=r"(mode), "=r"(flags));
    return mode != FLUSH_AND_ROUND_UP || flags;
}
#elif defined __arm__
enum { SEEK = 19, EXIT = 1, MAP = 192 };
#define REGISTERS(X) X(number, "r7") X(a, "r0") X(b, "r1") X(c, "r2") X(d, "r3") X(e, "r4") X(f, "r5")
#define SYSTEM_CALL "svc 0"
#define RESULT a_register
#define CLOBBERS "memory"
static void set_mode(void) { __asm__ volatile("vmsr fpscr, %0" : : "r"(FLUSH_AND_ROUND_UP)); }
static int mode_has_changed(void) {
    long mode;
    __asm__ volatile("vmrs %0, fpscr" : "=r"(mode));
    return mode != FLUSH_AND_ROUND_UP;
}
#else
enum { SEEK = 8, EXIT = 60, MAP = 9, X86_FLUSH_AND_ROUND_UP = 0xdfc0 };
#define REGISTERS(X) X(number, "rax") X(a, "rdi") X(b, "rsi") X(c, "rdx") X(d, "r10") X(e, "r8") X(f, "r9")
#define SYSTEM_CALL "syscall"
#define RESULT number_register
#define CLOBBERS "memory", "rcx", "r11"
static void set_mode(void) { __builtin_ia32_ldmxcsr(X86_FLUSH_AND_ROUND_UP); }
static int mode_has_changed(void) { return __builtin_ia32_stmxcsr() != X86_FLUSH_AND_ROUND_UP; }
#endif

static long call(long number, long a, long b, long c, long d) {
    long e = 0, f = 0;
#define DECLARE(name, place) register long name##_register __asm__(place) = name;
    REGISTERS(DECLARE)
    __asm__ volatile(SYSTEM_CALL
                     : "+r"(number_register), "+r"(a_register)
                     : "r"(b_register), "r"(c_register), "r"(d_register), "r"(e_register), "r"(f_register)
                     : CLOBBERS);
    return RESULT;
}

void _start(void) {
    long long *head = (long long *)call(MAP, BASE, call(SEEK, 0, 0, FROM_END, 0), ANY_ACCESS, SHARED_FIXED);
    set_mode();
    ((Code *)(long)head[0])(head[1], head[2], head[3], head[4]);
    call(EXIT, mode_has_changed(), 0, 0, 0);
}
