//go:build nvrtc

// Command gen compiles the CUDA kernels to PTX with NVRTC. It needs no GPU.
package main

import (
	"crypto/sha256"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"gorgonia.org/cu/nvrtc"
)

// architectures maps each file of PTX to the oldest generation of GPU that it runs on.
var architectures = map[string]string{
	"volta.ptx":  "compute_70",
	"ampere.ptx": "compute_80",
}

func main() {
	if err := generate(); err != nil {
		log.Fatal(err)
	}
}

func generate() error {
	// A header records the hash of the sources, so that a test can tell when the PTX is out of date.
	hash := sha256.New()
	paths, err := filepath.Glob("kernels/*")
	if err != nil {
		return err
	}
	for _, path := range paths {
		source, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		hash.Write(source)
	}
	header := fmt.Sprintf("// Code generated from the folder kernels, SHA-256 %x. DO NOT EDIT.\n", hash.Sum(nil))

	for file, architecture := range architectures {
		ptx, err := compile(architecture)
		if err != nil {
			return err
		}
		if err := os.WriteFile(file, []byte(header+ptx), 0o666); err != nil {
			return err
		}
	}
	return nil
}

func compile(architecture string) (string, error) {
	program, err := nvrtc.CreateProgram(`#include "kernels.cu"`, "main.cu")
	if err != nil {
		return "", err
	}
	if err := program.Compile("--gpu-architecture="+architecture, "--include-path=kernels"); err != nil {
		messages, _ := program.GetLog() // The error is worth reporting even without the compiler's messages.
		return "", fmt.Errorf("%w\n%s", err, messages)
	}
	ptx, err := program.GetPTX()
	return strings.TrimRight(ptx, "\x00"), err
}
