; Each thread reads the next entry of a ring of 256 bytes, whose 8-bit index wraps from 127 to -128.
; LLVM 22.1's separate-const-offset-from-gep moves the addition out of the index, so that it does not wrap.
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @next(ptr %out, ptr %ring) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %middle = getelementptr i8, ptr %ring, i64 128
  %here = trunc i32 %thread to i8
  %next = add i8 %here, 1
  %index = sext i8 %next to i64
  %from = getelementptr inbounds i8, ptr %middle, i64 %index
  %entry = load i8, ptr %from
  %to = getelementptr i8, ptr %out, i32 %thread
  store i8 %entry, ptr %to
  ret void
}
