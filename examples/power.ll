target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @shade(ptr %pixels, i32 %n, float %gamma) {
entry:
  br label %loop

loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr float, ptr %pixels, i32 %i
  %old = load float, ptr %at
  %wave = call float @llvm.sin.f32(float %old)
  %scaled = fmul float %wave, 2.0
  %new = call float @llvm.pow.f32(float %scaled, float %gamma)
  store float %new, ptr %at
  %next = add i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done

done:
  ret void
}

define i32 @twice(i32 %x) {
  %y = shl i32 %x, 1
  ret i32 %y
}

declare float @llvm.sin.f32(float)
declare float @llvm.pow.f32(float, float)
