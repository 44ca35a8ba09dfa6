target triple = "nvptx64-nvidia-cuda"

define i32 @poll(ptr %flag) {
  %seen = load atomic i32, ptr %flag acquire, align 4
  %next = add i32 %seen, 1
  ret i32 %next
}
