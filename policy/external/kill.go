package external

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// killTree kills a process and, on Linux, all that descend from it, such as the parts of a shell's pipeline.
// A process group would do that too, but would keep the terminal and its Ctrl-C from the scheduler.
func killTree(p *os.Process) {
	children := childrenOf(p.Pid) // A process that has been killed lists none.
	_ = p.Kill()                  // It may have ended already.
	for _, pid := range children {
		if child, err := os.FindProcess(pid); err == nil {
			killTree(child)
		}
	}
}

// childrenOf returns the processes that the threads of a process have started, as far as /proc lists them.
func childrenOf(pid int) []int {
	var children []int
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid)) // The pattern is valid.
	for _, path := range lists {
		list, _ := os.ReadFile(path) // A thread that has ended has no children.
		for field := range strings.FieldsSeq(string(list)) {
			if child, err := strconv.Atoi(field); err == nil {
				children = append(children, child)
			}
		}
	}
	return children
}
