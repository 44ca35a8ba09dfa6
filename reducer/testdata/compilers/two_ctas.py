import triton
import triton.language as tl


@triton.jit
def peak(p):
    x = tl.arange(0, 1024)
    if p is not None:
        tl.store(p, tl.max(x))

triton.compile(triton.compiler.ASTSource(peak, {"p": "*i32"}), triton.backends.compiler.GPUTarget("cuda", 90, 32), {"num_ctas": 2})
