/* Preloaded into a host program, to say where it faults. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char folder[4096];

/* The host plugin writes the device image to /tmp, whatever TMPDIR says, and
   leaves it there when the program dies. This puts it into the run's folder. */
int mkstemp(char *name) {
  if (strncmp(name, "/tmp/tmpfile_", 13) == 0)
    memcpy(name, ".////", 5);
  return mkostemp(name, 0);
}
int mkstemp64(char *name) { return mkstemp(name); }

static void copy(const char *from, int frame) {
  char to[sizeof folder + 32], buffer[4096];
  snprintf(to, sizeof to, "%s/.gpu-reduce-frame-%d", folder, frame);
  if (link(from, to) == 0)
    return;
  int in = open(from, O_RDONLY), out = open(to, O_WRONLY | O_CREAT, 0600);
  for (ssize_t n; (n = read(in, buffer, sizeof buffer)) > 0 && write(out, buffer, n) == n;) {
  }
  close(in);
  close(out);
}

/* Frame 0 is this handler, and frame 1 the kernel's trampoline. */
static void report(int signal, siginfo_t *info, void *context) {
  static int reported;
  if (__sync_lock_test_and_set(&reported, 1))
    for (;;)
      pause();
  void *frames[2 + 8];
  int count = backtrace(frames, 2 + 8);
  dprintf(2, "\ngpu-reduce: signal %d at address %lx\n", signal, (unsigned long)info->si_addr);
  for (int i = 2; i < count; i++) {
    Dl_info place;
    /* The program's own code, and its device images, have relative names. */
    if (!dladdr(frames[i], &place) || (place.dli_fname[0] == '/' && strncmp(place.dli_fname, folder, strlen(folder)) != 0))
      continue;
    copy(place.dli_fname, i - 2);
    dprintf(2, "gpu-reduce: frame %d at %lx in %lx\n", i - 2, (unsigned long)frames[i] - (i > 2), (unsigned long)place.dli_fbase);
    break;
  }
  struct sigaction fatal = {.sa_handler = SIG_DFL};
  sigaction(signal, &fatal, 0);
  raise(signal);
}

__attribute__((constructor)) static void start(void) {
  static char stack[1 << 16];
  void *unused;
  backtrace(&unused, 1); /* loads the unwinder, which a handler could not do */
  const char *given = getenv("GPU_REDUCE_FOLDER");
  snprintf(folder, sizeof folder, "%s", given ? given : ".");
  stack_t alternate = {.ss_sp = stack, .ss_size = sizeof stack};
  sigaltstack(&alternate, 0);
  struct sigaction action = {.sa_sigaction = report, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};
  for (unsigned i = 0; i < sizeof signals / sizeof *signals; i++)
    sigaction(signals[i], &action, 0);
}
