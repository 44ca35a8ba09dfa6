target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @widen(ptr %in, ptr %out, ptr %scaled) {
  %second = getelementptr i32, ptr %in, i32 3
  %x = load i32, ptr %second
  %top = shl nsw i32 %x, 31
  %wide = sext i32 %top to i64
  %more = add i64 %wide, 5
  store i64 %more, ptr %out
  store float 1.0, ptr %scaled
  ret void
}
