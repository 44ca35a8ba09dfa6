#include "relay.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

// thread.go says what each operation carries.
struct message {
  word operation, address, length, caller, words[WORDS];
};

// Each thread has a connection of its own. A forked child must not use its parent's.
static __thread int recorder;
static __thread pid_t connected_in;

static void give_up(const char *why) {
  fprintf(stderr, "gpu-reduce: %s\n", why);
  _exit(125);
}

static bool transfer(bool sending, void *data, size_t size) {
  for (char *at = data; size > 0;) {
    ssize_t n = sending ? send(recorder, at, size, MSG_NOSIGNAL) : recv(recorder, at, size, 0);
    if (n < 0 && errno == EINTR) continue;
    if (n < 0 && errno == EFAULT) give_up("the program gave the GPU runtime a pointer that is neither host nor device memory");
    if (n <= 0) return false;
    at += n, size -= n;
  }
  return true;
}

static bool post(struct message m, const void *payload) {
  return transfer(true, &m, sizeof m) && transfer(true, (void *)payload, m.length);
}

static bool flip(char *at, size_t size) {
  char bits[4096];
  for (size_t n; size > 0; at += n, size -= n) {
    n = size < sizeof bits ? size : sizeof bits;
    if (!transfer(false, bits, n)) return false;
    for (size_t i = 0; i < n; i++)
      if (bits[i]) at[i] ^= bits[i];
  }
  return true;
}

// Sends a message, and does as the recorder says until that has the result.
static bool converse(struct message m, const void *payload, word *result) {
  bool connected = post(m, payload);
  while (connected && transfer(false, &m, sizeof m)) {
    switch (m.operation) {
    case READ:
    case WRITE:
      connected = transfer(m.operation == READ, (void *)m.address, m.length);
      break;
    case FLIP:
      connected = flip((char *)m.address, m.length);
      break;
    case CALL:
#define GIVEN(i) m.words[i]
      *result = ((word (*)(EACH_WORD(PARAMETER)))m.address)(EACH_WORD(GIVEN));
      connected = post((struct message){RETURN, *result}, NULL);
      break;
    default:
      *result = m.address;
      return true;
    }
  }
  return false;
}

static word patched_entry(EACH_WORD(PARAMETER), double hook);
static void catch_faults(void);

static void hang_up(void *unused) {
  close(recorder);
  connected_in = 0;
}

// The first connection of a process stays open, so that its end is the end of the process.
static void introduce(struct message *hello) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  static pthread_key_t at_thread_exit;
  static pid_t pid;
  static word process, parent;
  pthread_mutex_lock(&mutex);
  if (pid == getpid()) {
    pthread_setspecific(at_thread_exit, &recorder);
  } else {
    struct timespec now; // a pid alone is the same after exec
    clock_gettime(CLOCK_MONOTONIC, &now);
    pid = getpid();
    parent = process;
    process = (word)pid << 32 | now.tv_nsec;
    pthread_key_create(&at_thread_exit, hang_up);
  }
  hello->words[0] = process, hello->words[1] = parent;
  pthread_mutex_unlock(&mutex);
}

static bool connect_once(void) {
  enum { OUT_OF_THE_WAY = 512 }; // scripts and daemons take low descriptors for themselves
  if (connected_in == getpid()) return true;
  const char *path = getenv(SOCKET_VARIABLE);
  if (!path) return false;
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  strncpy(address.sun_path, path, sizeof address.sun_path - 1);
  recorder = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  int moved = fcntl(recorder, F_DUPFD_CLOEXEC, OUT_OF_THE_WAY);
  if (moved >= 0) close(recorder), recorder = moved;
  if (connect(recorder, (struct sockaddr *)&address, sizeof address)) return close(recorder), false;
  connected_in = getpid();

  void *symbols[] = {HOST_SYMBOLS};
  struct message hello = {HELLO, .length = sizeof symbols};
  introduce(&hello);
  word ignored;
  return converse(hello, symbols, &ignored);
}

static word ask(const char *name, word hook, const word *words, void *caller) {
  int saved_errno = errno;
  struct message m = {CALLED, hook, strlen(name), (word)caller};
  if (words) memcpy(m.words, words, sizeof m.words);
  word result;
  if (!connect_once() || !converse(m, name, &result))
    give_up(getenv(SOCKET_VARIABLE) ? "the recorder has gone"
                                    : "this program is linked to a stand-in GPU runtime; run it with: gpu-reduce record --no-gpu -- PROGRAM");
  errno = saved_errno;
  return result;
}

word relay(const char *name, const word *words, void *caller) { return ask(name, 0, words, caller); }

// The functions of a static runtime are made to jump here; see patch.go. None of
// them takes a floating-point number, so that register is free to say which it was.
static word patched_entry(EACH_WORD(PARAMETER), double hook) {
  word bits;
  memcpy(&bits, &hook, sizeof bits);
  return ask("", bits, WORDS_GIVEN, __builtin_return_address(0));
}

static struct sigaction before_ours;

// A fault that the recorder does not cure happens again, under the handler that was there before.
static void on_fault(int number, siginfo_t *info, void *context) {
  mcontext_t *registers = &((ucontext_t *)context)->uc_mcontext;
#ifdef __aarch64__
  void *instruction = (void *)registers->pc;
#else
  void *instruction = (void *)registers->gregs[REG_RIP];
#endif
  word words[WORDS] = {(word)info->si_addr};
  bool was_sent = info->si_code <= 0;
  if (!was_sent && ask(FAULT, 0, words, instruction)) return;
  sigaction(number, &before_ours, NULL);
  if (was_sent) raise(number);
}

static void catch_faults(void) {
  struct sigaction ours = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  sigaction(SIGSEGV, &ours, &before_ours);
}

static int announce(struct dl_phdr_info *object, size_t size, void *position) {
  static unsigned long long announced, unloads; // the loader's lock guards these
  if (object->dlpi_subs != unloads) announced = 0, unloads = object->dlpi_subs;
  if (++*(unsigned long long *)position <= announced) return 0;
  announced++;
  char path[PATH_MAX];
  if (!realpath(object->dlpi_name[0] ? object->dlpi_name : "/proc/self/exe", path)) return 0;
  word ignored;
  return !converse((struct message){LOADED, object->dlpi_addr, strlen(path)}, path, &ignored);
}

// The start-up code of the program and of each library calls this hook of gprof's,
// also under dlopen. That is before their constructors register any kernel, which
// a constructor of ours would be too late for. It is one as well, as -pg takes the hook.
__attribute__((constructor)) void __gmon_start__(void) {
  int saved_errno = errno;
  void (*next)(void) = dlsym(RTLD_NEXT, "__gmon_start__");
  if (next) next();
  else dlerror();
  unsigned long long position = 0;
  if (connect_once()) dl_iterate_phdr(announce, &position);
  errno = saved_errno;
}
