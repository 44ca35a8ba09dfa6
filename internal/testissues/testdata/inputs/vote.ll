define i32 @peers(i32 %key) {
  %m = call i32 @llvm.nvvm.match.any.sync.i32(i32 -1, i32 %key)
  %n = add i32 %m, 1
  ret i32 %n
}

declare i32 @llvm.nvvm.match.any.sync.i32(i32, i32)
