// Tasks run at once, which satisfies every dependence.

struct task {
  void *shared;
  int (*run)(int, struct task *);
};

struct task *__kmpc_omp_task_alloc(void *, int, int, uint64_t size, uint64_t shared_size, void *run) {
  size = (size + 15) & -16;
  struct task *task = malloc(size + shared_size);
  task->shared = (char *)task + size, task->run = run;
  return task;
}

void __kmpc_omp_task_begin_if0(void *, int, struct task *) { SELF.in_task++; }

void __kmpc_omp_task_complete_if0(void *, int, struct task *task) {
  SELF.in_task--;
  free(task);
}

int __kmpc_omp_task(void *at, int id, struct task *task) {
  __kmpc_omp_task_begin_if0(at, id, task);
  task->run(id, task);
  __kmpc_omp_task_complete_if0(at, id, task);
  return 0;
}

int __kmpc_omp_task_with_deps(void *at, int id, struct task *task, int, void *, int, void *) { return __kmpc_omp_task(at, id, task); }

// One task has all iterations. Its stride and whether it has the last lie behind its bounds.
void __kmpc_taskloop(void *at, int id, struct task *task, int, uint64_t *, uint64_t *upper, int64_t, int, int, uint64_t, void *) {
  *(int *)(upper + 2) = 1;
  __kmpc_omp_task(at, id, task);
}

int omp_in_explicit_task(void) { return SELF.in_task > 0; }
int __kmpc_omp_taskwait(void *, int) { return 0; }
int __kmpc_omp_taskyield(void *, int, int) { return 0; }
void __kmpc_omp_taskwait_deps_51(void *, int, int, void *, int, void *, int) {}
void __kmpc_taskgroup(void *, int) {}
void __kmpc_end_taskgroup(void *, int) {}
int __kmpc_omp_reg_task_with_affinity(void *, int, struct task *, int, void *) { return 0; }

// As no two tasks of a thread overlap, each can add to that thread's own variable.
void *__kmpc_taskred_init(int, int, void *) { return 0; }
void *__kmpc_taskred_modifier_init(void *, int, int, int, void *) { return 0; }
void __kmpc_task_reduction_modifier_fini(void *, int, int) {}
void *__kmpc_task_reduction_get_th_data(int, void *, void *variable) { return variable; }
