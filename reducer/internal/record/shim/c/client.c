#include "client.h"

#include <errno.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static int recorder = -1;
static pid_t owner; // of the connection, which a forked child must not share

void lock(void) { pthread_mutex_lock(&mutex); }
void unlock(void) { pthread_mutex_unlock(&mutex); }

static void give_up(const char *why, const char *detail) {
  fprintf(stderr, "gpu-reduce: %s%s\n", why, detail);
  _exit(125);
}

void *next(const char *name) {
  void *found = dlsym(RTLD_NEXT, name);
  if (!found) give_up("link the program to a shared runtime library that defines ", name);
  return found;
}

static void connect_once(void) {
  if (owner == getpid()) return;
  const char *path = getenv(SOCKET_VARIABLE);
  if (!path) give_up("this program is linked to a stand-in GPU runtime; run it with: ", "gpu-reduce record --no-gpu -- PROGRAM");
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  strncpy(address.sun_path, path, sizeof address.sun_path - 1);
  recorder = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (connect(recorder, (struct sockaddr *)&address, sizeof address)) give_up("cannot reach the recorder: ", strerror(errno));
  owner = getpid();
}

static void transfer(int sending, void *data, size_t size) {
  for (char *at = data; size > 0;) {
    ssize_t n = sending ? send(recorder, at, size, MSG_NOSIGNAL) : recv(recorder, at, size, 0);
    if (n < 0 && errno == EINTR) continue;
    if (n < 0 && errno == EFAULT) give_up("the program gave the GPU runtime a pointer that is neither host nor device memory", "");
    if (n <= 0) give_up("the recorder has gone", "");
    at += n, size -= n;
  }
}

static void post(struct message m, const void *bytes, size_t length) {
  m.length = length;
  transfer(1, &m, sizeof m);
  transfer(1, (void *)bytes, length);
}

// Does one thing that the recorder needs in order to answer a request.
static void serve(struct message m, const struct device *device) {
  void *address = (void *)m.values[0];
  char *buffer = NULL;
  switch (m.operation) {
  case READ:
    post(REQUEST(DONE, 0), address, m.values[1]);
    break;
  case WRITE:
    transfer(0, address, m.length);
    post(REQUEST(DONE, 0), NULL, 0);
    break;
  case READ_DEVICE: {
    buffer = malloc(m.values[1]);
    int status = device->read(buffer, m.values[0], m.values[1]);
    post(REQUEST(DONE, status), buffer, status ? 0 : m.values[1]);
    break;
  }
  case LOCATE:
    buffer = calloc(m.length + 1, 1);
    transfer(0, buffer, m.length);
    post(REQUEST(DONE, 0, device->locate(address, (void *)m.values[1], buffer)), NULL, 0);
    break;
  }
  free(buffer);
}

struct message ask(struct message m, const char *name, const struct device *device) {
  lock();
  connect_once();
  post(m, name, name ? strlen(name) : 0);
  for (transfer(0, &m, sizeof m); m.operation != DONE; transfer(0, &m, sizeof m)) serve(m, device);
  unlock();
  return m;
}
