# What gdb does with a simulator. debugger.py has set `own_files`, of which the last is the answer.
set confirm off
set pagination off
set startup-with-shell off
set print frame-arguments scalars
set debuginfod enabled off

python
import os
import time


class Finding(gdb.Breakpoint):
    """Stops without a word. The finding is printed by opbook, and the user is put at their own line."""

    def show(self, event):
        if self not in getattr(event, "breakpoints", ()):
            return
        time.sleep(0.5)  # for opbook to print it
        frame = gdb.newest_frame()
        while frame and os.path.basename(getattr(frame.find_sal().symtab, "filename", "")) not in own_files:
            frame = frame.older()
        if frame:
            frame.select()
            gdb.execute("frame")


finding = Finding("opbook_on_finding", internal=True)
finding.silent = True
gdb.events.stop.connect(finding.show)
# This entry is called as soon as a library has been loaded.
loaded = gdb.Breakpoint("opbook_base", internal=True)
loaded.silent = True
gdb.execute("run", to_string=True)
loaded.delete()
gdb.execute(f"list {own_files[-1]}:1,1", to_string=True)
print(f"Nothing has run yet. `break {own_files[-1]}:LINE` sets a breakpoint, and `continue` goes on to it,")
print("or to the first finding. A breakpoint may have a condition, such as `if threadIdx.x == 3`.")
end
