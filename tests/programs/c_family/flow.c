#define _GNU_SOURCE
#include <execinfo.h>
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

int leaf(int given) { return given + 1; }

int by_table(int choice) {
    int picked = 0;
    switch (choice) {
    case 0: picked = 10; break;
    case 1: picked = 11; break;
    case 2: picked = 12;
    case 3: picked += 13; break;
    case 4: picked = 14; break;
    case 5: picked = 15; break;
    default: picked = -1;
    }
    return picked;
}

int by_label(const char *program) {
    static void *labels[] = {&&add, &&twice, &&stop};
    int value = 0;
    goto *labels[*program++ - '0'];
add:
    value += 3;
    goto *labels[*program++ - '0'];
twice:
    value *= 2;
    goto *labels[*program++ - '0'];
stop:
    return value;
}

static jmp_buf escape;
void dive(int depth) {
    if (depth == 0)
        longjmp(escape, 5);
    dive(depth - 1);
}
int jumps(void) {
    volatile int tries = 0;
    int code = setjmp(escape);
    tries++;
    if (code == 0)
        dive(2);
    return leaf(code) * 10 + tries;
}

static ucontext_t consumer, producer;
static int handed;
void yield(int item) {
    handed = item;
    swapcontext(&producer, &consumer);
}
void produce(void) {
    for (int item = 1; item <= 2; item++)
        yield(item * 7);
}
int resume(void) {
    swapcontext(&consumer, &producer);
    return handed;
}
int consume(char *stack, size_t size) {
    getcontext(&producer);
    producer.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    producer.uc_link = &consumer;
    makecontext(&producer, produce, 0);
    int sum = 0;
    for (int round = 0; round < 3; round++)
        sum += resume();
    return sum;
}

static volatile int signalled;
static sigjmp_buf recovery;
void on_signal(int number) { signalled = leaf(number); }
void on_fault(int number) { siglongjmp(recovery, number); }
int peek(int *place) { return *place; }
int signals(void) {
    static char other_stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    signal(SIGSEGV, on_fault);
    int fault = sigsetjmp(recovery, 1);
    if (!fault)
        peek(NULL);
    signal(SIGSEGV, SIG_DFL);
    return signalled * 100 + fault;
}

static sem_t waiting;
void tidy(void *count) { ++*(int *)count; }
void *waits(void *count) {
    pthread_cleanup_push(tidy, count);
    sem_post(&waiting);
    for (;;)
        pause();
    pthread_cleanup_pop(0);
}
void *leaves(void *result) { pthread_exit(result); }
int threads(void) {
    pthread_t thread;
    void *result;
    int tidied = 0;
    sem_init(&waiting, 0, 0);
    pthread_create(&thread, NULL, waits, &tidied);
    sem_wait(&waiting);
    pthread_cancel(thread);
    pthread_join(thread, NULL);
    pthread_create(&thread, NULL, leaves, (void *)20);
    pthread_join(thread, &result);
    return tidied + (long)result;
}

int in_child(int status) { return status; }
int children(const char *self) {
    int status, sum = 0;
    char command[4200], line[16];
    fflush(stdout);
    if (fork() == 0)
        _exit(in_child(1));
    wait(&status);
    sum += WEXITSTATUS(status);
    if (vfork() == 0) {
        execl(self, self, "2", NULL);
        _exit(99);
    }
    wait(&status);
    sum += WEXITSTATUS(status);
    snprintf(command, sizeof command, "%s 4", self);
    sum += WEXITSTATUS(system(command));
    snprintf(command, sizeof command, "%s 8; echo $?", self);
    FILE *pipe = popen(command, "r");
    sum += atoi(fgets(line, sizeof line, pipe));
    pclose(pipe);
    return sum;
}

void traces(void) {
    void *addresses[2];
    int count = backtrace(addresses, 2);
    for (int at = 0; at < count; at++) {
        Dl_info place;
        dladdr(addresses[at], &place);
        printf("%lx\n", (unsigned long)((char *)addresses[at] - (char *)place.dli_fbase));
    }
}

void prints(int count) {
    printf("count %d\n", count);
    fputs("aside\n", stderr);
    puts("done");
}

int main(int count, char **words) {
    if (count > 1)
        return in_child(atoi(words[1]));
    char near[1 << 16], *far = malloc(1 << 16);
    printf("%d %d %d\n", by_table(2), by_label("0102"), jumps());
    printf("%d\n", consume(far, 1 << 16));
    printf("%d\n", consume(near, sizeof near));
    printf("%d %d %d\n", signals(), threads(), children(words[0]));
    traces();
    prints(3);
    int masks(void);
    printf("%d\n", masks());
    return 0;
}

void *blocks_faults(void *unused) {
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    return (void *)(long)sigismember(&mask, SIGSEGV);
}
int masks(void) {
    sigset_t all;
    pthread_t thread;
    void *is_blocked;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    pthread_create(&thread, NULL, blocks_faults, NULL);
    pthread_join(thread, &is_blocked);
    return is_blocked != NULL;
}
