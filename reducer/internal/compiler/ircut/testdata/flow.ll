$leaf = comdat any

@targets = internal constant [2 x ptr] [ptr blockaddress(@dispatch, %add), ptr blockaddress(@dispatch, %stop)]
@count = global i32 0
@other = alias i32 (i32), ptr @leaf
@llvm.used = appending global [1 x ptr] [ptr @dispatch], section "llvm.metadata"

define linkonce_odr noundef i32 @leaf(i32 %x) comdat {
  %slot = alloca i32
  call void @llvm.lifetime.start.p0(ptr %slot)
  store i32 %x, ptr %slot
  %y = load i32, ptr %slot
  switch i32 %y, label %out [ i32 1, label %one
                              i32 2, label %out
                              i32 3, label %again ]
one:
  br label %out
again:
  %less = sub nsw i32 %y, 1
  %deep = call i32 @leaf(i32 %less)
  br label %out
out:
  %r = phi i32 [ %y, %0 ], [ %y, %0 ], [ 7, %one ], [ %deep, %again ]
  ret i32 %r
}

define internal i32 @dispatch(ptr %code) {
entry:
  br label %next
next:
  %sum = phi i32 [ 0, %entry ], [ %more, %add ]
  %op = load i64, ptr %code
  %at = getelementptr inbounds ptr, ptr @targets, i64 %op
  %to = load ptr, ptr %at
  indirectbr ptr %to, [label %add, label %stop, label %trap]
add:
  %term = call i32 @leaf(i32 %sum)
  %more = add i32 %sum, %term
  br label %next
trap:
  unreachable
stop:
  ret i32 %sum
}

define void @guarded(ptr %code, i1 %go) personality ptr @personality {
entry:
  br i1 %go, label %try, label %done
try:
  %v = invoke i32 @dispatch(ptr %code) to label %keep unwind label %catch
keep:
  %old = atomicrmw add ptr @count, i32 %v monotonic
  call void (i32, ...) @log(i32 %old, i32 poison)
  br label %done
catch:
  %thrown = landingpad { ptr, i32 } cleanup
  store i32 0, ptr @count
  resume { ptr, i32 } %thrown
done:
  ret void
}

declare i32 @personality(...)
declare void @log(i32, ...)
declare void @llvm.lifetime.start.p0(ptr)
