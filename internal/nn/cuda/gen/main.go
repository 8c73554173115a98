//go:build nvrtc

// Command gen compiles kernels.cu to PTX with NVRTC. It needs no GPU.
package main

import (
	"crypto/sha256"
	"fmt"
	"log"
	"os"
	"strings"

	"gorgonia.org/cu/nvrtc"
)

func main() {
	source, err := os.ReadFile("kernels.cu")
	check(err)
	program, err := nvrtc.CreateProgram(string(source), "kernels.cu")
	check(err)
	// Volta is the oldest architecture that current drivers serve.
	if err := program.Compile("--gpu-architecture=compute_70"); err != nil {
		messages, _ := program.GetLog()
		log.Fatal(err, "\n", messages)
	}
	ptx, err := program.GetPTX()
	check(err)
	header := fmt.Sprintf("// Code generated from kernels.cu, SHA-256 %x. DO NOT EDIT.\n", sha256.Sum256(source))
	check(os.WriteFile("kernels.ptx", []byte(header+strings.TrimRight(ptx, "\x00")), 0o666))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
