; What checked builds call, and the variables that they share with runtime.py. A site is a number from 1.

@opbook_fault = global [5 x i64] zeroinitializer  ; the first fault: kind, site and three details
@opbook_raised = global i64 0  ; the first site that an exception left
@opbook_stop = global i64 0  ; counts up once the call should end, and is 2**40 after a fault
@opbook_format = global i64 0  ; of the values that are stored in any format
@opbook_room = global i64 0  ; the most bytes in one allocation
@opbook_largest = global i64 0  ; the most bytes that one has asked for
@opbook_held = global i64 0  ; the bytes of the buffers that are alive
@opbook_most_held = global i64 0
@opbook_stack_room = global i64 0
@opbook_stack_key = global ptr null  ; of the highest stack address that each thread has shown

define void @opbook_report(i64 %kind, i64 %site, i64 %a, i64 %b, i64 %c) {
  %exchange = cmpxchg ptr @opbook_fault, i64 0, i64 %kind monotonic monotonic
  %first = extractvalue { i64, i1 } %exchange, 1
  br i1 %first, label %fill, label %done
fill:
  store i64 %site, ptr getelementptr (i64, ptr @opbook_fault, i64 1)
  store i64 %a, ptr getelementptr (i64, ptr @opbook_fault, i64 2)
  store i64 %b, ptr getelementptr (i64, ptr @opbook_fault, i64 3)
  store i64 %c, ptr getelementptr (i64, ptr @opbook_fault, i64 4)
  store atomic i64 1099511627776, ptr @opbook_stop monotonic, align 8
  br label %done
done:
  ret void
}

define void @opbook_unwind(i64 %site) {
  cmpxchg ptr @opbook_raised, i64 0, i64 %site monotonic monotonic
  ret void
}

; Whether this thread has used up its stack. Python's thread-local storage needs no GIL, and the JIT has none.
define i64 @opbook_too_deep() {
  %here = alloca i8
  %key = load ptr, ptr @opbook_stack_key
  %seen = call ptr @PyThread_tss_get(ptr %key)
  %higher = icmp ugt ptr %here, %seen
  %top = select i1 %higher, ptr %here, ptr %seen
  call i32 @PyThread_tss_set(ptr %key, ptr %top)
  %room = load i64, ptr @opbook_stack_room
  %end = getelementptr i8, ptr %here, i64 %room
  %deep = icmp ugt ptr %top, %end
  %result = zext i1 %deep to i64
  ret i64 %result
}

; The size to ask malloc for: the one given, or one that is sure to be refused.
define i64 @opbook_limit(i64 %size, i64 %rooms) {
  atomicrmw umax ptr @opbook_largest, i64 %size monotonic
  %room = load i64, ptr @opbook_room
  %most = mul i64 %room, %rooms
  %fits = icmp ule i64 %size, %most
  %result = select i1 %fits, i64 %size, i64 4611686018427387904
  ret i64 %result
}

; Fills a new buffer with NaN, so that no result can depend on what the memory happened to hold.
define void @opbook_new_buffer(ptr %meminfo, i64 %size) {
  %failed = icmp eq ptr %meminfo, null
  br i1 %failed, label %done, label %fill
fill:
  %field = getelementptr ptr, ptr %meminfo, i64 3
  %data = load ptr, ptr %field
  call void @llvm.memset.p0.i64(ptr %data, i8 -1, i64 %size, i1 false)
  call void @opbook_new_bytes(ptr %meminfo, i64 48)
  call void @opbook_new_bytes(ptr %data, i64 %size)
  call void @opbook_hold(i64 %size)
  br label %done
done:
  ret void
}

define void @opbook_hold(i64 %size) {
  %before = atomicrmw add ptr @opbook_held, i64 %size monotonic
  %held = add i64 %before, %size
  atomicrmw max ptr @opbook_most_held, i64 %held monotonic
  ret void
}

define void @opbook_free_buffer(ptr %meminfo) {
  %field = getelementptr ptr, ptr %meminfo, i64 4
  %size = load i64, ptr %field
  atomicrmw sub ptr @opbook_held, i64 %size monotonic
  ret void
}

; Races. Shadow memory is a hash table of the addresses that the running prange has touched.

%Entry = type { i64, ptr, i64, i64 }  ; epoch, address, the first iteration to read it, and the first to write it

@opbook_shadow = global ptr null  ; 2**22 entries
@opbook_site = global i64 0  ; of the code that is running
@opbook_loop = global i64 0  ; the site of the running prange, or 0
@opbook_iteration = global i64 0
@epoch = internal global i64 0  ; counts the pranges, so that the table is never cleared
@used = internal global i64 0
@frame = internal global ptr null  ; the stack below this is each iteration's own

define void @opbook_begin_prange(ptr %frame) {
  %epoch = load i64, ptr @epoch
  %next = add i64 %epoch, 1
  store i64 %next, ptr @epoch
  store i64 0, ptr @used
  store ptr %frame, ptr @frame
  ret void
}

; The entry of an address, or else the free entry where it belongs.
define internal ptr @find(ptr %address) {
start:
  %shadow = load ptr, ptr @opbook_shadow
  %epoch = load i64, ptr @epoch
  %number = ptrtoint ptr %address to i64
  %hash = lshr i64 %number, 2
  br label %probe
probe:
  %at = phi i64 [ %hash, %start ], [ %next, %probe ]
  %index = and i64 %at, 4194303
  %entry = getelementptr %Entry, ptr %shadow, i64 %index
  %held = load %Entry, ptr %entry
  %its_epoch = extractvalue %Entry %held, 0
  %its_address = extractvalue %Entry %held, 1
  %free = icmp ne i64 %its_epoch, %epoch
  %same = icmp eq ptr %its_address, %address
  %found = or i1 %free, %same
  %next = add i64 %at, 2592223
  br i1 %found, label %done, label %probe
done:
  ret ptr %entry
}

; %how is 0 for a read, 1 for a write, and 2 for memory that has just been allocated. -2**63 stands for no iteration.
define void @opbook_access(ptr %address, i64 %how) {
  %here = alloca i8
  %loop = load i64, ptr @opbook_loop
  %frame = load ptr, ptr @frame
  %serial = icmp eq i64 %loop, 0
  %above = icmp ugt ptr %address, %here
  %below = icmp ult ptr %address, %frame
  %on_stack = and i1 %above, %below
  %ignored = or i1 %serial, %on_stack
  br i1 %ignored, label %done, label %look
look:
  %entry = call ptr @find(ptr %address)
  %epoch = load i64, ptr @epoch
  %its_epoch = load i64, ptr %entry
  %known = icmp eq i64 %its_epoch, %epoch
  %is_new = icmp eq i64 %how, 2
  br i1 %known, label %old, label %unseen
old:
  br i1 %is_new, label %reset, label %compare
unseen:
  %used = load i64, ptr @used
  %full = icmp ugt i64 %used, 3000000
  %left_out = or i1 %full, %is_new
  br i1 %left_out, label %done, label %insert
insert:
  %more = add i64 %used, 1
  store i64 %more, ptr @used
  br label %reset
reset:
  %dated = insertvalue %Entry { i64 0, ptr null, i64 -9223372036854775808, i64 -9223372036854775808 }, i64 %epoch, 0
  %untouched = insertvalue %Entry %dated, ptr %address, 1
  store %Entry %untouched, ptr %entry
  br i1 %is_new, label %done, label %compare
compare:
  %reader = getelementptr %Entry, ptr %entry, i64 0, i32 2
  %writer = getelementptr %Entry, ptr %entry, i64 0, i32 3
  %writes = icmp eq i64 %how, 1
  %kind = select i1 %writes, i64 1, i64 2  ; BOTH_WRITE or WRITE_THEN_READ
  call void @clash(ptr %writer, i64 %kind)
  %own = select i1 %writes, ptr %writer, ptr %reader
  %first = load i64, ptr %own
  %now = load i64, ptr @opbook_iteration
  %none = icmp eq i64 %first, -9223372036854775808
  %kept = select i1 %none, i64 %now, i64 %first
  store i64 %kept, ptr %own
  br i1 %writes, label %write, label %done
write:
  call void @clash(ptr %reader, i64 3)  ; READ_THEN_WRITE
  br label %done
done:
  ret void
}

; Reports a race if %field holds an earlier iteration.
define internal void @clash(ptr %field, i64 %kind) {
  %other = load i64, ptr %field
  %now = load i64, ptr @opbook_iteration
  %some = icmp ne i64 %other, -9223372036854775808
  %differs = icmp ne i64 %other, %now
  %races = and i1 %some, %differs
  br i1 %races, label %report, label %done
report:
  %site = load i64, ptr @opbook_site
  %loop = load i64, ptr @opbook_loop
  call void @opbook_report(i64 %kind, i64 %site, i64 %loop, i64 %other, i64 %now)
  br label %done
done:
  ret void
}

define void @opbook_access_bytes(ptr %first, i64 %size, i64 %how) {
start:
  %loop = load i64, ptr @opbook_loop
  %serial = icmp eq i64 %loop, 0
  %failed = icmp eq ptr %first, null
  %ignored = or i1 %serial, %failed
  br i1 %ignored, label %done, label %test
test:
  %at = phi i64 [ 0, %start ], [ %next, %byte ]
  %inside = icmp ult i64 %at, %size
  br i1 %inside, label %byte, label %done
byte:
  %address = getelementptr i8, ptr %first, i64 %at
  call void @opbook_access(ptr %address, i64 %how)
  %next = add i64 %at, 1
  br label %test
done:
  ret void
}

; malloc may give one iteration the memory that another has freed.
define void @opbook_new_bytes(ptr %first, i64 %size) {
  call void @opbook_access_bytes(ptr %first, i64 %size, i64 2)
  ret void
}

declare ptr @PyThread_tss_get(ptr)
declare i32 @PyThread_tss_set(ptr, ptr)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
