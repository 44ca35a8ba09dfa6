target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @shift(ptr %out, ptr %in, i32 %n) {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %next = add i32 %t, %n
  %from = getelementptr float, ptr %in, i32 %next
  %x = load float, ptr %from
  %to = getelementptr float, ptr %out, i32 %t
  store float %x, ptr %to
  ret void
}
