target triple = "amdgcn-amd-amdhsa"

define void @tone(ptr addrspace(1) %out, double %phase) {
  %twice = fmul double %phase, 2.0
  %s = call double @llvm.sin.f64(double %twice)
  store double %s, ptr addrspace(1) %out
  ret void
}

declare double @llvm.sin.f64(double)
