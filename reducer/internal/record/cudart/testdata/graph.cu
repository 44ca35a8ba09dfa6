#include "check.h"

#if CUDART_VERSION >= 13000
#define NO_EDGE_DATA nullptr,
#else
#define NO_EDGE_DATA
#endif

__global__ void scale(int *v, int by) { *v *= by; }

static cudaStream_t first, second;

static cudaGraph_t captured(int *v, int by) {
  cudaEvent_t fork, join;
  cudaGraph_t graph;
  OK(cudaEventCreate(&fork));
  OK(cudaEventCreate(&join));
  OK(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
  add<<<1, 1, 0, first>>>(v, by);
  OK(cudaEventRecord(fork, first));
  OK(cudaStreamWaitEvent(second, fork));
  int *scratch;
  OK(cudaMallocAsync(&scratch, sizeof(int), second));
  OK(cudaMemcpyAsync(scratch, v, sizeof(int), cudaMemcpyDefault, second));
  scale<<<1, 1, 0, second>>>(scratch, 10);
  OK(cudaMemcpyAsync(v, scratch, sizeof(int), cudaMemcpyDefault, second));
  OK(cudaFreeAsync(scratch, second));
  OK(cudaEventRecord(join, second));
  OK(cudaStreamWaitEvent(first, join));

  cudaStreamCaptureStatus status;
  const cudaGraphNode_t *tail;
  size_t count;
  cudaGraphNodeType type;
  OK(cudaStreamGetCaptureInfo(second, &status, nullptr, nullptr, &tail, NO_EDGE_DATA &count));
  OK(cudaGraphNodeGetType(tail[0], &type));
  WANT(status == cudaStreamCaptureStatusActive && count == 1 && type == cudaGraphNodeTypeMemFree);
  OK(cudaStreamEndCapture(first, &graph));
  return graph;
}

static void capture(int *v) {
  cudaGraphExec_t exec;
  OK(cudaMemset(v, 0, sizeof *v));
  OK(cudaGraphInstantiate(&exec, captured(v, 1)));
  WANT(fetch(v) == 0);
  OK(cudaGraphLaunch(exec, first));
  cudaGraphExecUpdateResultInfo info;
  OK(cudaGraphExecUpdate(exec, captured(v, 2), &info));
  OK(cudaGraphLaunch(exec, first));
  OK(cudaStreamSynchronize(first));
  WANT(fetch(v) == 120);
}

// The nodes are added in another order than they run in.
static void byHand(int *v) {
  cudaGraph_t graph, outer;
  cudaGraphNode_t times, set, onHost, child;
  int by = 3, calls = 0;
  void *args[] = {&v, &by};
  cudaKernelNodeParams kernel = {(void *)scale, 1, 1, 0, args};
  cudaGraphNodeParams fill = {cudaGraphNodeTypeMemset};
  fill.memset = {v, 0, 7, 4, 1, 1};
  cudaHostNodeParams host = {[](void *p) { ++*(int *)p; }, &calls};
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphAddKernelNode(&times, graph, nullptr, 0, &kernel));
  OK(cudaGraphAddNode(&set, graph, nullptr, NO_EDGE_DATA 0, &fill));
  OK(cudaGraphAddDependencies(graph, &set, &times, NO_EDGE_DATA 1));
  OK(cudaGraphAddHostNode(&onHost, graph, &times, 1, &host));
  size_t edges;
  OK(cudaGraphGetEdges(graph, nullptr, nullptr, NO_EDGE_DATA &edges));
  WANT(edges == 2);

  cudaGraphExec_t exec, outerExec;
  OK(cudaGraphCreate(&outer, 0));
  OK(cudaGraphAddChildGraphNode(&child, outer, nullptr, 0, graph));
  OK(cudaGraphInstantiate(&outerExec, outer));
  OK(cudaGraphInstantiate(&exec, graph));
  by = 5;
  OK(cudaGraphExecKernelNodeSetParams(exec, times, &kernel));
  OK(cudaGraphLaunch(exec, 0));
  WANT(fetch(v) == 35);
  OK(cudaGraphLaunch(outerExec, 0));
  WANT(fetch(v) == 21 && calls == 2);

  cudaGraphExecUpdateResultInfo info;
  FAILS(cudaGraphExecUpdate(exec, outer, &info), cudaErrorGraphExecUpdateFailure);
  WANT(info.result == cudaGraphExecUpdateErrorTopologyChanged);
}

int main() {
  int *v;
  OK(cudaMalloc(&v, sizeof *v));
  OK(cudaStreamCreate(&first));
  OK(cudaStreamCreate(&second));
  capture(v);
  byHand(v);
}
