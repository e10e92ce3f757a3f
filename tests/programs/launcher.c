// Starts a command in each of the C library's ways: `launcher WAY ENVIRONMENT PROGRAM ARGUMENT`.
// As `launcher child`, it is such a command.
#define _GNU_SOURCE
#include <elf.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define IS(word, text) (strcmp(word, text) == 0)

static int child(char **environment) {
  for (; *environment; environment++) puts(*environment);
  for (Elf64_auxv_t *entry = (Elf64_auxv_t *)(environment + 1); entry->a_type != AT_NULL; entry++)
    if (entry->a_type == AT_PAGESZ) printf("pages of %lu bytes\n", entry->a_un.a_val);
  return 7;
}

static void filter_environment(const char *kind) {
  char *path = strdup(getenv("PATH"));
  char *kept = IS(kind, "LD_PRELOAD") || IS(kind, "BACKSTORY_SESSION") ? getenv(kind) : NULL;
  clearenv();
  setenv("PATH", path, 1);
  if (kept) setenv(kind, kept, 1);
  if (IS(kind, "preloading")) setenv("LD_PRELOAD", "libm.so.6", 1);
  for (int number = 0; IS(kind, "large") && number < 1000; number++) {
    char name[16];
    sprintf(name, "V%d", number);
    setenv(name, "it's", 1);
  }
}

static long mapped_pages(void) {
  char text[64] = "";
  int fd = open("/proc/self/statm", O_RDONLY);
  read(fd, text, sizeof text - 1);
  close(fd);
  return atol(text);
}

static int by_vfork(char **words) {
  int status;
  pid_t pid = vfork();
  if (pid == 0) _exit(execv(words[0], words));
  waitpid(pid, &status, 0);
  return WEXITSTATUS(status);
}

int main(int count, char **arguments, char **environment) {
  if (count < 5) return child(environment);
  char *way = arguments[1], **words = arguments + 3, *program = words[0], line[256];
  filter_environment(arguments[2]);
  snprintf(line, sizeof line, "echo \"$0\" 'quoted'; %s '%s'", program, words[1]);
  pid_t pid;
  int status;
  if (IS(way, "execve")) execve(program, words, environ);
  if (IS(way, "execv")) execv(program, words);
  if (IS(way, "execvp")) execvp(program, words);
  if (IS(way, "execvpe")) execvpe(program, words, environ);
  if (IS(way, "execl")) execl(program, program, words[1], NULL);
  if (IS(way, "execlp")) execlp(program, program, words[1], NULL);
  if (IS(way, "execle")) execle("/bin/sh", "sh", "-c", "\"$@\"", "sh", program, words[1], NULL, environ);
  if (IS(way, "fexecve")) fexecve(fcntl(open(program, O_PATH), F_DUPFD, 120), words, environ);
  if (IS(way, "vfork")) return by_vfork(words);
  if (IS(way, "vforks")) {
    by_vfork(words);
    long before = mapped_pages();
    for (int round = 0; round < 20; round++) by_vfork(words);
    return mapped_pages() - before >= 20;
  }
  if (IS(way, "system")) return WEXITSTATUS(system(line));
  if (IS(way, "popen")) return WEXITSTATUS(pclose(popen(line, "w")));
  if (IS(way, "posix_spawn") && posix_spawn(&pid, program, NULL, NULL, words, environ) == 0)
    return waitpid(pid, &status, 0), WEXITSTATUS(status);
  if (IS(way, "posix_spawnp") && posix_spawnp(&pid, program, NULL, NULL, words, environ) == 0)
    return waitpid(pid, &status, 0), WEXITSTATUS(status);
  perror(way);
  return 99;
}
