define float @gamma(float %x, float %g) {
entry:
  %half = fmul float %x, 0.5
  %y = call float @llvm.pow.f32(float %half, float %g)
  ret float %y
}

declare float @llvm.pow.f32(float, float)
