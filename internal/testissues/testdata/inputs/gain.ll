target triple = "amdgcn-amd-amdhsa"

define float @gain(float %x) {
  %y = fadd float %x, 1.0
  %r = call float @llvm.tanh.f32(float %y)
  ret float %r
}

declare float @llvm.tanh.f32(float)
